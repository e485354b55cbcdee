package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// The text and the page share this wording. What the page's template calls is exported.

// toSend ends the advice for a cause that tenants must cure.
const toSend = `; run "certfence explain HOSTNAME" for a message to send`

// advise says what to do about a whole cause. Each finding's message has the particulars.
func advise(c *cause) string {
	first, fixable, alike := c.Findings[0].Advice, 0, true
	for _, f := range c.Findings {
		alike = alike && first != nil && f.Advice != nil && f.Advice.Change == first.Change
		if f.Advice != nil && f.Advice.ByFix {
			fixable++
		}
	}
	switch {
	case c.Who == finding.Tenant && c.Reason == finding.SecretNotIssued:
		return finding.ShimRefuses.Advice() + toSend
	case c.Who == finding.Tenant:
		return c.Reason.Advice() + toSend
	case c.Reason.Who() == finding.Tenant && c.Reason.Is(finding.OfDNS):
		return "correct the DNS of the platform's own names, which these are or point to"
	case fixable == len(c.Findings):
		return `these are issued elsewhere too; run "certfence fix"`
	case fixable > 0:
		return fmt.Sprintf(`run "certfence fix" for %d of these; --all says what to change for the others`, fixable)
	case alike:
		return first.Change
	case slices.ContainsFunc(c.Findings, func(f *entry) bool { return f.Advice != nil }):
		return "stop the members from asking for what is issued elsewhere; --all says what to change for each"
	default:
		return cmp.Or(c.Reason.Advice(), finding.Unexplained.Advice())
	}
}

// Conclusion is the report's last line. It says "No faults" only of what was looked at.
func (r *report) Conclusion() string {
	failing, others := 0, 0
	for _, c := range r.Causes {
		for _, f := range c.Findings {
			if f.Failing(r.Time) {
				failing++
			} else {
				others++
			}
		}
	}
	var text string
	switch {
	case failing > 0 && others > 0:
		text = finding.Count(failing, "fault") + " and " + finding.Count(others, "warning") + "."
	case failing > 0:
		text = finding.Count(failing, "fault") + "."
	case others > 0:
		text = finding.Count(others, "warning") + "."
	case r.readFailed:
		text = "The scan is incomplete."
	case len(r.NotLookedAt) > 0:
		text = "No faults in what was looked at."
	default:
		return "No faults."
	}
	if len(r.NotLookedAt) > 0 {
		text += " Not looked at: " + strings.Join(r.NotLookedAt, "; ") + "."
	}
	return text
}

// Headline says how many of what, and where.
func (c *cause) Headline() string {
	count, slots, rejected := len(c.Findings), 0, true
	var clusters, hostnames []string
	for _, f := range c.Findings {
		slots += f.slots
		rejected = rejected && f.Rejected()
		clusters = append(append(clusters, f.Cluster), f.AlsoOn...)
		hostnames = append(hostnames, f.Hostname)
	}
	where := " on " + finding.Abridge(distinct(clusters), 3)
	switch {
	case c.Problem == diagnose.ClusterFault:
		return finding.Count(count, string(c.Findings[0].Object.Kind)) + where
	case c.Problem == diagnose.CertificateInUse:
		return finding.Count(count, "Secret") + where
	case c.Problem == diagnose.StuckChallenge:
		return finding.Count(count, "stuck Challenge") + where + ", holding " + finding.Count(slots, "slot")
	case c.Problem == diagnose.NotReady:
		return finding.Count(count, "Certificate") + " not Ready" + where
	case c.Problem == diagnose.NotCreated && rejected:
		return finding.Count(count, "Certificate") + " rejected by certfence" + where
	case c.Problem == diagnose.NotCreated:
		return finding.Count(count, "Certificate") + " asked for but not created" + where
	case c.Problem == diagnose.ListenerSecret:
		return finding.Count(count, "listener") + where
	case c.Problem == diagnose.DuplicateName:
		return finding.Count(len(distinct(hostnames)), "name") + " issued again" + where
	case c.Reason == finding.ReissueLoop:
		return finding.Count(count, "Certificate") + where + " issued again and again"
	case c.Reason == finding.RenewalOverdue:
		return finding.Count(count, "Ready Certificate") + where + " not renewed in time"
	case c.Reason == finding.IssuanceFailed || c.Reason == finding.RateLimited:
		return finding.Count(count, "Ready Certificate") + where + " failed to renew"
	case c.Verdict == finding.Fail:
		return finding.Count(count, "Ready Certificate") + where + " will fail to renew"
	default:
		return finding.Count(count, "Ready Certificate") + where + " may fail to renew"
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

// Expiry says when the finding's certificate expires, or returns "" if it has none.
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

// Treatment says what the policy does about the finding, or returns "" if enforce would do nothing.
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
