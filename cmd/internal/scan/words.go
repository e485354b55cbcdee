package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

// The text and the page share this wording. What the page's template calls is exported.

// toSend ends the advice for a cause that tenants must cure.
const toSend = `; run "certfence explain HOSTNAME" for a message to send them`

// advise says what to do about a whole cause. Each finding's message has the particulars.
func advise(c *cause) string {
	allDuplicates := !slices.ContainsFunc(c.Findings, func(f *entry) bool { return !f.duplicate })
	switch {
	case c.Who == finding.Tenant && c.Reason == finding.SecretNotIssued:
		return finding.ShimRefuses.Advice() + toSend
	case c.Who == finding.Tenant:
		return c.Reason.Advice() + toSend
	case allDuplicates:
		return `the control plane issues these too; run "certfence fix"`
	default:
		return cmp.Or(c.Reason.Advice(), finding.Unexplained.Advice())
	}
}

// Headline says how many of what, and where.
func (c *cause) Headline() string {
	count, slots, rejected := len(c.Findings), 0, true
	var clusters, hostnames []string
	for _, f := range c.Findings {
		slots += f.slots
		rejected = rejected && f.Enforced && f.Action == policy.Reject
		clusters = append(append(clusters, f.Cluster), f.AlsoOn...)
		hostnames = append(hostnames, f.Hostname)
	}
	where := " on " + cli.Abridge(distinct(clusters), 3)
	switch {
	case c.Problem == stuckChallenge:
		return cli.Count(count, "stuck Challenge") + where + ", holding " + cli.Count(slots, "slot")
	case c.Problem == notReady:
		return cli.Count(count, "Certificate") + " not Ready" + where
	case c.Problem == notCreated && rejected:
		return cli.Count(count, "Certificate") + " rejected by certfence" + where
	case c.Problem == notCreated:
		return cli.Count(count, "Certificate") + " asked for but not created" + where
	case c.Problem == listenerLacking:
		return cli.Count(count, "listener") + where
	case c.Problem == duplicateName:
		return cli.Count(len(distinct(hostnames)), "name") + " issued again" + where
	case c.Reason == finding.RenewalOverdue:
		return cli.Count(count, "Ready Certificate") + where + " not renewed in time"
	case c.Reason == finding.IssuanceFailed || c.Reason == finding.RateLimited:
		return cli.Count(count, "Ready Certificate") + where + " failed to renew"
	case c.Verdict == finding.Fail:
		return cli.Count(count, "Ready Certificate") + where + " will fail to renew"
	default:
		return cli.Count(count, "Ready Certificate") + where + " may fail to renew"
	}
}

// Actor names who must act.
func (c *cause) Actor() string {
	if c.Who == finding.Tenant {
		return "Tenants"
	}
	return "Platform"
}

// distinct keeps the first of each value that is not empty.
func distinct(values []string) []string {
	seen := sets.New("")
	return slices.DeleteFunc(values, func(value string) bool {
		repeated := seen.Has(value)
		seen.Insert(value)
		return repeated
	})
}

// Expiry says when the finding's certificate expires, or gives "" if it has none.
func (f *entry) Expiry(now time.Time) string { return describeExpiry(f.NotAfter, now) }

func describeExpiry(notAfter *time.Time, now time.Time) string {
	switch {
	case notAfter == nil:
		return ""
	case notAfter.Before(now):
		return "expired on " + notAfter.Format(time.DateOnly)
	default:
		return "expires on " + notAfter.Format(time.DateOnly) + ", in " + duration.HumanDuration(notAfter.Sub(now))
	}
}

// Treatment says what the policy does about the finding, or gives "" if enforce would do nothing.
func (f *entry) Treatment() string {
	switch {
	case f.Exempt:
		return "exempt"
	case f.Action == policy.Allow:
		return ""
	case f.Enforced:
		return "the policy " + string(f.Action) + "s it"
	default:
		return "enforce would " + string(f.Action) + " it"
	}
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
