package preflight

import (
	"net/netip"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/ca"
	"github.com/certfence/certfence/policy/finding"
)

// A Check judges the names of one order under one policy.
type Check struct {
	authority ca.Authority
	resolvers []string
	account   string
	subjects  []subject
}

// A subject is a name made ready for judging.
type subject struct {
	Name
	host     string     // what to look up: no wildcard, no trailing dot
	ip       netip.Addr // valid for an IP identifier
	wildcard bool
	edge     edge
	// decided is set if no DNS answer could change the finding.
	decided finding.Finding
}

// NewCheck applies the rules that need no DNS, and prepares for the rest.
func NewCheck(order Order, config policy.Preflight) *Check {
	authority := ca.Find(order.Directory, config.Authorities)
	c := &Check{authority: authority, resolvers: authority.Resolvers(config), account: order.Account}
	ordered := make(map[string]bool, len(order.Names))
	for _, name := range order.Names {
		ordered[name.Value] = true
	}
	common := configuredEdge(authority.Edge(config))
	c.subjects = make([]subject, len(order.Names))
	for i, name := range order.Names {
		s := subject{Name: name, edge: common}
		s.host, s.wildcard = hostOf(name.Value)
		if ip, err := netip.ParseAddr(name.Value); err == nil {
			s.ip = ip.Unmap()
		}
		if !common.configured {
			s.edge = common.withStatusAddresses(name.GatewayAddresses)
		}
		s.decided = c.judgeSpelling(s, ordered)
		c.subjects[i] = s
	}
	return c
}

// Resolvers are those to ask: the CA's own if the policy gives any, and otherwise the preflight's.
func (c *Check) Resolvers() []string { return c.resolvers }

// Questions lists, once each, all that Judge may need to ask.
func (c *Check) Questions() []Question {
	var questions []Question
	listed := map[Question]bool{}
	list := func(question Question) {
		if !listed[question] {
			listed[question] = true
			questions = append(questions, question)
		}
	}
	for _, s := range c.subjects {
		c.firstQuestions(s, list)
		if s.decided.Reason == "" && s.needsAddress() && !s.ip.IsValid() && len(s.edge.hostnames) > 0 {
			list(Question{s.host, TypeSOA}) // for a remedy
		}
	}
	return questions
}

func (c *Check) firstQuestions(s subject, ask func(Question)) {
	if s.decided.Reason != "" {
		return
	}
	if s.needsAddress() {
		if !s.ip.IsValid() {
			ask(Question{s.host, TypeA})
			ask(Question{s.host, TypeAAAA})
		}
		for _, hostname := range s.edge.hostnames {
			ask(Question{hostname, TypeA})
			ask(Question{hostname, TypeAAAA})
		}
	}
	if c.needsCAA(s) {
		for owner := range ancestry(s.host) {
			ask(Question{owner, TypeCAA})
		}
	}
}

// startLookups puts a name's first questions together, so that their lookups overlap.
func (c *Check) startLookups(s subject, views []View) {
	for _, view := range views {
		c.firstQuestions(s, func(question Question) { view.Answer(question) })
	}
}

// Judge gives the finding for the order's i-th name from one view or more. It
// is final if no answer that is still missing could change it.
func (c *Check) Judge(i int, views []View) (f finding.NameFinding, final bool) {
	s := c.subjects[i]
	f = finding.NameFinding{Name: s.Value, Finding: s.decided}
	if s.decided.Reason != "" {
		return f, true
	}
	c.startLookups(s, views)
	// Addresses and CAA are reconciled separately, so that a resolver that fails at
	// one still counts for the other.
	var address opinion
	if s.needsAddress() {
		address = reconcile(s, views, c.judgeAddresses)
	} else {
		address.Finding = finding.NotForbidden.Because(
			"%s is validated by DNS-01, which needs no address, and %s", show(s.Value), c.describeCAACheck())
	}
	f.Finding = address.Finding
	if f.Verdict == finding.Fail || !c.needsCAA(s) {
		return f, address.final()
	}
	caa := reconcile(s, views, c.judgeCAA)
	if caa.Verdict.WorseThan(f.Verdict) || (caa.Reason == finding.Pending && f.Verdict == finding.Unknown) {
		f.Finding = caa.Finding
	}
	return f, address.final() && caa.final()
}

func (s subject) needsAddress() bool { return s.Method == HTTP01 }

func (c *Check) needsCAA(s subject) bool { return len(c.authority.Identities) > 0 && !s.ip.IsValid() }

func (c *Check) describeCAACheck() string {
	if len(c.authority.Identities) == 0 {
		return "CAA is not checked for this CA"
	}
	return "no CAA record forbids the CA"
}
