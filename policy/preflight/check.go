package preflight

import (
	"net/netip"
	"strings"

	"github.com/certfence/certfence/policy"
)

// A Check judges the names of one order under one policy.
type Check struct {
	authority authority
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
	decided policy.Finding
}

// NewCheck applies the rules that need no DNS, and prepares for the rest.
func NewCheck(order Order, config policy.Preflight) *Check {
	c := &Check{authority: findAuthority(order.Directory, config.Authorities), account: order.Account}
	ordered := make(map[string]bool, len(order.Names))
	for _, name := range order.Names {
		ordered[name.Value] = true
	}
	configured := configuredEdge(config.Edge)
	c.subjects = make([]subject, len(order.Names))
	for i, name := range order.Names {
		s := subject{Name: name, edge: configured}
		s.host, s.wildcard = strings.CutPrefix(canonical(name.Value), "*.")
		if ip, err := netip.ParseAddr(name.Value); err == nil {
			s.ip = ip.Unmap()
		}
		if !configured.configured {
			s.edge = configured.withGateways(name.GatewayAddresses)
		}
		s.decided = c.judgeSpelling(s, ordered)
		c.subjects[i] = s
	}
	return c
}

// Questions lists, once each, the questions that depend on no earlier answer.
func (c *Check) Questions() []Question {
	var questions []Question
	listed := map[Question]bool{}
	for _, s := range c.subjects {
		c.firstQuestions(s, func(question Question) {
			if !listed[question] {
				listed[question] = true
				questions = append(questions, question)
			}
		})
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
func (c *Check) Judge(i int, views []View) (finding policy.NameFinding, final bool) {
	s := c.subjects[i]
	finding = policy.NameFinding{Name: s.Value, Finding: s.decided}
	if s.decided.Reason != "" {
		return finding, true
	}
	c.startLookups(s, views)
	// Addresses and CAA are reconciled apart, so that a resolver that fails at
	// one still has its say on the other.
	if s.needsAddress() {
		finding.Finding = reconcile(s, views, c.judgeAddresses)
	} else {
		finding.Finding = policy.NotForbidden.Because(
			"%s is validated by DNS-01, which needs no address, and %s", show(s.Value), c.describeCAACheck())
	}
	final = finding.Reason != policy.Pending
	if finding.Verdict == policy.Fail || !c.needsCAA(s) {
		return finding, final
	}
	caa := reconcile(s, views, c.judgeCAA)
	if caa.Verdict.WorseThan(finding.Verdict) || caa.Reason == policy.Pending && finding.Verdict == policy.Unknown {
		finding.Finding = caa
	}
	return finding, final && caa.Reason != policy.Pending
}

func (s subject) needsAddress() bool { return s.Method == HTTP01 }

func (c *Check) needsCAA(s subject) bool { return len(c.authority.identities) > 0 && !s.ip.IsValid() }

func (c *Check) describeCAACheck() string {
	if len(c.authority.identities) == 0 {
		return "CAA is not checked for this CA"
	}
	return "no CAA record forbids the CA"
}
