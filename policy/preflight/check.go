package preflight

import (
	"net/netip"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/ca"
	"github.com/certfence/certfence/policy/finding"
)

// A Check evaluates the names of one order under one policy.
type Check struct {
	authority ca.Authority
	resolvers []string
	account   string
	subjects  []subject
	// unanswered becomes Result.Unanswered.
	unanswered map[string]finding.Finding
}

// A subject is a name with what its checks need.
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
	c.unanswered = map[string]finding.Finding{}
	ordered := make(map[string]bool, len(order.Names))
	for _, name := range order.Names {
		ordered[name.Value] = true
	}
	common := configuredEdge(authority.Edge(config))
	c.subjects = make([]subject, len(order.Names))
	for i, name := range order.Names {
		s := subject{Name: name, edge: common.forName(name)}
		s.host, s.wildcard = hostOf(name.Value)
		if ip, err := netip.ParseAddr(name.Value); err == nil {
			s.ip = ip.Unmap()
		}
		s.decided = c.checkSpelling(s, ordered)
		c.subjects[i] = s
	}
	return c
}

// Resolvers are those to ask: the CA's own if the policy has any, and otherwise the preflight's.
func (c *Check) Resolvers() []string { return c.resolvers }

// Evaluate returns the finding for the order's i-th name from one view or more. It
// is final if no answer that is still missing could change it.
func (c *Check) Evaluate(i int, views []View) (f finding.Finding, final bool) {
	s := c.subjects[i]
	if f := c.checkName(s, views); f.Found() {
		return f, f.Reason != finding.Pending
	}
	f, final = c.checkRecords(s, views)
	if f.Verdict == finding.Pass {
		f = finding.Worse(f, c.listedAsSuffix(s))
	}
	return f, final
}

// checkName returns a finding if the name's own records do not matter. Otherwise it has
// started their lookups, all together so that they overlap.
func (c *Check) checkName(s subject, views []View) finding.Finding {
	if s.decided.Found() {
		return s.decided
	}
	for _, view := range views {
		if s.needsAddress() {
			s.destination(view)
			for _, hostname := range s.edge.hostnames {
				view.destinationOf(hostname)
			}
		}
		if c.needsCAA(s) {
			for owner := range ancestry(s.host) {
				view.lookup(owner, TypeCAA)
			}
		}
	}
	if c.authority.Public && !s.ip.IsValid() && icannSuffix(s.host) == "" {
		if f := reconcile(s, views, checkTopLevelDomain).Finding; f.Verdict != finding.Pass {
			return f
		}
	}
	return finding.Finding{}
}

// checkRecords reconciles addresses and CAA separately, so that a resolver that fails at
// one still counts for the other.
func (c *Check) checkRecords(s subject, views []View) (f finding.Finding, final bool) {
	var address viewResult
	if s.needsAddress() {
		address = reconcile(s, views, c.checkAddresses)
	} else {
		address.Finding = finding.NotForbidden.Because(
			"%s is validated by DNS-01, which needs no address, and %s", show(s.Value), c.describeCAACheck())
	}
	f = address.Finding
	if f.Verdict == finding.Fail || !c.needsCAA(s) {
		return f, address.final()
	}
	caa := reconcile(s, views, c.checkCAA)
	c.noteIfUnanswered(s.Value, caa.Finding)
	if caa.Verdict.WorseThan(f.Verdict) || (caa.Reason == finding.Pending && f.Verdict == finding.Unknown) {
		f = caa.Finding
	}
	return f, address.final() && caa.final()
}

func (c *Check) noteIfUnanswered(name string, f finding.Finding) {
	if f.Reason == finding.LookupFailed || f.Reason == finding.Pending {
		c.unanswered[name] = f
	}
}

func (s subject) needsAddress() bool { return s.Method == HTTP01 }

func (c *Check) needsCAA(s subject) bool { return len(c.authority.Identities) > 0 && !s.ip.IsValid() }

func (c *Check) describeCAACheck() string {
	if len(c.authority.Identities) == 0 {
		return "CAA is not checked for this CA"
	}
	return "no CAA record forbids the CA"
}
