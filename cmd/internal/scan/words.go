package scan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/policy"
)

// The text and the page share this wording. What the page's template calls is exported.

// advise says what to do about a whole cause. Each finding's message has the particulars.
func advise(c *cause) string {
	allDuplicates := !slices.ContainsFunc(c.Findings, func(f finding) bool { return !f.duplicate })
	switch {
	case c.Reason == policy.CAAForbids:
		return `allow the CA in the CAA records; "certfence explain HOSTNAME" words it for them`
	case c.Reason == policy.InvalidName, c.Reason == policy.RedundantName, c.Reason == policy.TooManyNames:
		return "correct the names that they ask for"
	case c.Who == diagnosis.Tenant:
		return `correct their DNS; "certfence explain HOSTNAME" words it for them`
	case allDuplicates:
		return `the control plane issues these too; run "certfence fix"`
	}
	switch c.Reason {
	case policy.GatewayNotFound:
		return "create the solver's Gateway, or issue these on the control plane"
	case policy.NoMatchingParent, policy.NotAllowedByListeners, policy.NoMatchingListenerHostname, policy.NoHTTPListener,
		policy.HTTPSOnly, policy.OwnerFallback:
		return "have the solver name an HTTP listener that accepts its routes"
	case policy.IssuedByControlPlane, policy.SecretPropagated, diagnosis.IssuedTwice:
		return "issue each name in one cluster only"
	case policy.NoSolver, policy.WildcardNeedsDNS01, policy.IssuerNotFound, diagnosis.IssuerNotReady:
		return "mend the issuer"
	case diagnosis.SecretNotIssued:
		return "have the control plane issue these, or see that something else renews them"
	case diagnosis.SecretNotPropagated:
		return "propagate the Secrets along with their Gateways"
	case diagnosis.WaitingForSlot:
		return "clear the Challenges that hold the slots"
	case policy.EdgeUnknown:
		return "scan again with --edge-address or --edge-hostname"
	case policy.LookupFailed:
		return "scan again, perhaps with another --resolver"
	default:
		return `follow one with "certfence explain HOSTNAME"`
	}
}

// Headline says how many of what, and where.
func (c *cause) Headline() string {
	count := len(c.Findings)
	where := " on " + cli.Abridge(c.distinct(func(f finding) string { return f.Cluster }), 3)
	switch c.Problem {
	case stuckChallenge:
		return cli.Count(count, "stuck Challenge") + where + ", holding " + cli.Count(slotsHeld(c.Findings), "slot")
	case notReady:
		return cli.Count(count, "Certificate") + " not Ready" + where
	case listenerLacking:
		return cli.Count(count, "listener") + where
	case duplicateName:
		return cli.Count(len(c.hostnames()), "name") + " issued again" + where
	default:
		certainty := "may"
		if c.Verdict == policy.Fail {
			certainty = "will"
		}
		return cli.Count(count, "Ready Certificate") + where + " " + certainty + " fail to renew"
	}
}

// Actor names who must act.
func (c *cause) Actor() string {
	if c.Who == diagnosis.Tenant {
		return "Tenants"
	}
	return "Platform"
}

func (c *cause) hostnames() []string { return c.distinct(func(f finding) string { return f.Hostname }) }

func (c *cause) distinct(field func(finding) string) (values []string) {
	seen := sets.New("")
	for _, f := range c.Findings {
		if value := field(f); !seen.Has(value) {
			seen.Insert(value)
			values = append(values, value)
		}
	}
	return values
}

// LastOrder says how long before now an Order last succeeded.
func (c *Counts) LastOrder(now time.Time) string {
	if c.LastValidOrder == nil {
		return "none"
	}
	return duration.HumanDuration(max(now.Sub(*c.LastValidOrder), 0)) + " ago"
}

// Writers counts the Certificates by who made them.
func (c *Counts) Writers() string {
	var counted []string
	for _, w := range []writer{shim, karmada, other} {
		if c.WrittenBy[w] > 0 {
			counted = append(counted, fmt.Sprintf("%s %d", w, c.WrittenBy[w]))
		}
	}
	if len(counted) == 0 {
		return "-"
	}
	return strings.Join(counted, ", ")
}
