package diagnose

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/certfence/certfence/policy/finding"
)

var retryAfter = regexp.MustCompile(`retry after (\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)`)

// rateLimited finds a refusal of the order, or of the issuer's account, for one of the CA's limits.
func rateLimited(i *Issuance) finding.Finding {
	if text, _ := issuerError(i.Issuer); text != "" {
		if limit, known := lookUp(limited, text); known {
			return atLimit(text, "%s is not Ready, as the CA refused its account: %s%s: %s",
				i.describeIssuer(), limit, whenLifted(text, i.Now), text)
		}
	}
	ended := i.failed() || i.deadChallenge() != nil
	text := i.Complaint()
	if ended {
		text = i.attemptError()
	}
	limit, known := lookUp(limited, text)
	// In an attempt that goes on, a bare 429 may be the DNS provider's.
	stuckAtLimit := i.Stuck() && strings.Contains(text, limitType)
	if !known || (!ended && !stuckAtLimit) {
		return finding.Finding{}
	}
	// This limit halts a loop within a few revisions, and the loop starts again when it is lifted.
	repeats := ""
	if limit == duplicateLimit && ptr.Deref(i.Certificate.Status.Revision, 0) > 1 {
		if cause := cmp.Or(i.loopOfLifetime(), i.loopOfSecret()); cause != "" {
			repeats = "; it may have been reissued in a loop: " + cause
		}
	}
	return atLimit(text, "the CA refused the order: %s%s%s: %s%s", limit, whenLifted(text, i.Now),
		i.nextTry(liftedAt(text)), text, repeats)
}

func atLimit(upstream, format string, args ...any) finding.Finding {
	f := finding.RateLimited.Because(format, args...).Quoting(upstream)
	f.RetryAt = liftedAt(upstream)
	return f
}

// liftedAt is when an error says that the CA accepts orders again, or the zero time.
func liftedAt(text string) time.Time {
	match := retryAfter.FindStringSubmatch(text)
	if match == nil {
		return time.Time{}
	}
	lifted, _ := time.Parse(time.DateTime, match[1]+" "+match[2]) // zero if it is no date
	return lifted
}

// whenLifted says when the CA lifts the limit, as the end of a sentence.
func whenLifted(text string, now time.Time) string {
	switch lifted := liftedAt(text); {
	case isPaused(text):
		return ", until the account's holder follows the link in cert-manager's own status"
	case lifted.IsZero():
		return ", and the CA does not say when that ends"
	case lifted.After(now):
		return ", until " + finding.Moment(lifted)
	default:
		return ", which ended at " + finding.Moment(lifted)
	}
}

// nextTry says when cert-manager tries again, and, if that is too soon for the CA, when it first can succeed.
func (i *Issuance) nextTry(lifted time.Time) string {
	status := i.Certificate.Status
	if status.LastFailureTime == nil || Issuing(i.Certificate) {
		return ""
	}
	attempts := ptr.Deref(status.FailedIssuanceAttempts, 1)
	next := status.LastFailureTime.Add(i.Controller().Backoff(attempts))
	if next.Before(i.Now) {
		return "; cert-manager was due to try again at " + finding.Moment(next)
	}
	text := "; cert-manager tries again at " + finding.Moment(next)
	if !next.Before(lifted) {
		return text
	}
	for last := attempts + 10_000; next.Before(lifted) && attempts < last; {
		attempts++
		next = next.Add(i.Controller().Backoff(attempts))
	}
	return text + ", and first after the limit at " + finding.Moment(next)
}
