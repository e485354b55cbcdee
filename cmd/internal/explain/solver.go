package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// drawDependencies draws what an order for the Certificate depends on: its issuer and solver, and DNS.
func (t *tracer) drawDependencies(d *drawing, c *diagnose.Case) {
	names := t.namesIn(c.Certificate)
	if c.Refused || len(names) == 0 {
		return
	}
	if checks := checksOf(c, names[0]); c.Certificate.Name != "" || !checks.IssuerAssumed {
		d.issuer = issuerLink(certmanager.IssuerOf(c.Certificate), checks, names[0])
		d.root.add(d.issuer)
	}
	// The control plane's look at DNS will do for a member that repeats its Certificate.
	if source := t.IssuedOnControlPlane(certmanager.SecretOf(c.Certificate)); source != nil && t.matches(source) {
		return
	}
	for _, name := range names {
		t.drawDNS(d, checksOf(c, name), name)
	}
	for _, other := range c.Checks.Preflight.Names {
		if other.Verdict == finding.Fail && !slices.Contains(names, other.Name) {
			d.linkOfName(other.Name).showing(other.Finding)
		}
	}
}

// checksOf prefers those of the name's open Challenge, whose solver is the one in use.
func checksOf(c *diagnose.Case, name string) *diagnose.Checks {
	for _, open := range c.Open {
		if certmanager.ChallengeName(open.Challenge) == name {
			return open.Checks
		}
	}
	return c.Checks
}

// findingOf returns the name's finding, unless another name's is worse and so decides for the Certificate.
func findingOf(outcome finding.Outcome, name string) finding.Finding {
	for _, found := range outcome.Names {
		if found.Name == name && found.Verdict == outcome.Verdict {
			return found.Finding
		}
	}
	return outcome.Finding
}

func issuerLink(id policy.IssuerID, checks *diagnose.Checks, name string) *link {
	l := &link{Kind: id.Kind, Name: id.Name, Verdict: finding.Pass}
	topology := findingOf(checks.Topology, name)
	i := slices.IndexFunc(checks.Names, func(n certmanager.Identifier) bool { return n.Value == name })
	switch {
	case topology.Reason.Is(finding.OfIssuerChoice):
		return l.showing(topology)
	case checks.Issuer == nil && topology.Reason == finding.NotSynced:
		l.Verdict, l.State = "", "out of sight"
		return l
	case checks.Issuer == nil:
		return l.showing(checks.NoIssuer)
	case topology.Reason == finding.SecretTaken:
		return l
	case i < 0 || checks.Names[i].Solver == nil || topology.Reason == finding.PreAuthorized:
		return l.showing(topology)
	}
	if checks.IssuerAssumed {
		l.Verdict = ""
	}
	switch solver := checks.Names[i].Solver; {
	case solver.HTTP01 == nil:
		l.State = "DNS-01 solver"
	case solver.HTTP01.GatewayHTTPRoute == nil:
		l.State = "HTTP-01 solver, through an Ingress"
		if topology.Reason != finding.NoGatewaySolver {
			l.add((&link{Kind: certmanager.IngressKind, State: "the solver's"}).showing(topology))
		}
	default:
		l.State = "HTTP-01 solver"
		l.add(parentLink(checks.Names[i].Parents, topology))
	}
	return l
}

func parentLink(parents certmanager.Parents, topology finding.Finding) *link {
	var names []string
	for _, parent := range parents.Effective {
		if name := parent.Namespace + "/" + parent.Name; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	l := &link{Kind: "Parent", Name: cmp.Or(strings.Join(names, " or "), "none")}
	if topology.Reason == finding.NotSynced {
		l.State = "out of sight"
		return l
	}
	return l.showing(topology)
}
