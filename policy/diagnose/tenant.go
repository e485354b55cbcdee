package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/certfence/certfence/policy/finding"
)

// A TenantStatus is what the owner of a hostname is told about.
type TenantStatus struct {
	Now      time.Time
	Hostname string
	// Requested is true if a Certificate, Gateway or Ingress asks for the name.
	Requested bool
	// Issued is true if a certificate for it is in place, and NotAfter is when the one that is served expires.
	Issued   bool
	NotAfter *time.Time
	// Stuck is true if an issuance or a renewal should have finished by now.
	Stuck bool
	// Unchecked is true if what is served could not all be read.
	Unchecked bool
	Causes    []Cause
}

const (
	dateLayout        = "2 January 2006"
	failedAttemptText = "The last attempt to get a new certificate failed. It is tried again automatically."
)

// Message returns the text to send to the hostname's owner. It names nothing of the platform's, and no inferred address.
func (s TenantStatus) Message() string {
	var theirs []string
	var theirFault bool
	var ours Cause
	explained := slices.ContainsFunc(s.Causes, func(c Cause) bool {
		return c.Verdict == finding.Fail && c.Reason != finding.Expired
	})
	for _, c := range s.Causes {
		if c.Reason == finding.Expired && explained {
			continue
		}
		if c.Who() != finding.Tenant || (c.Verdict == finding.Unknown && c.Reason != finding.LookupFailed) {
			if c.Verdict.WorseThan(ours.Verdict) {
				ours = c
			}
			continue
		}
		theirFault = theirFault || c.Verdict == finding.Fail
		if sentence := tenantsPart(c); !slices.Contains(theirs, sentence) {
			theirs = append(theirs, sentence)
		}
	}

	text := []string{s.state(theirFault || ours.Verdict == finding.Fail)}
	switch {
	case theirFault && s.valid():
		text = append(text, "Its renewal needs a change on your side.")
	case theirFault:
		text = append(text, "This needs a change on your side.")
	case len(theirs) > 0:
		text = append(text, "Please look into this:")
	}
	text = append(text, theirs...)
	switch {
	case len(theirs) == 0:
		text = append(text, s.platformsPart(ours))
	case ours.Reason == finding.IssuanceFailed: // probably for what they have just been told
		text = append(text, failedAttemptText)
	case ours.Reason == finding.RateLimited || ours.InOwnIssuer:
		text = append(text, s.platformsPart(ours))
	case ours.Verdict == finding.Fail:
		text = append(text, "There is also a problem on our side.")
	case theirFault && s.Requested && !s.valid():
		text = append(text, "Once that is done, it is tried again with no further request.")
	}
	return finding.Printable(strings.Join(text, " "), math.MaxInt)
}

// Expired reports whether the certificate has.
func (s TenantStatus) Expired() bool { return s.NotAfter != nil && s.NotAfter.Before(s.Now) }

func (s TenantStatus) valid() bool { return s.Issued && !s.Expired() }

func (s TenantStatus) has(reasons ...finding.Reason) bool {
	return slices.ContainsFunc(s.Causes, func(c Cause) bool { return slices.Contains(reasons, c.Reason) })
}

func (s TenantStatus) state(broken bool) string {
	subject := "The certificate for " + s.Hostname
	switch {
	case s.Expired():
		return subject + " expired on " + s.NotAfter.UTC().Format(dateLayout) + "."
	case slices.ContainsFunc(s.Causes, Cause.untrusted):
		return subject + " is not trusted, because the authority that signed it has expired."
	case s.has(finding.InvalidCertificate, finding.SecretRefused) || (s.has(finding.NameNotCovered) && !broken):
		return s.Hostname + " is not served with a certificate for that name."
	case !s.Issued && s.has(finding.StaleCopy, finding.SecretNotPropagated):
		return subject + " has not reached all of our servers."
	case s.Issued && s.NotAfter != nil && s.has(finding.CAExpiring):
		return subject + " lasts until " + s.NotAfter.UTC().Format(dateLayout) +
			", but the authority that signed it expires before that."
	case s.Issued && s.NotAfter != nil:
		return subject + " is valid until " + s.NotAfter.UTC().Format(dateLayout) + "."
	case s.Issued && !s.Requested:
		return s.Hostname + " is served with a certificate that has been issued elsewhere."
	case s.Issued:
		return subject + " has been issued."
	case !s.Requested:
		return "We see no request for a certificate for " + s.Hostname + " yet."
	case broken:
		return subject + " cannot be issued yet."
	case s.Stuck || s.Unchecked || len(s.Causes) > 0:
		return subject + " has not been issued yet."
	default:
		return subject + " is on its way."
	}
}

// platformsPart describes the worst cause that is not the tenant's, which may be none.
func (s TenantStatus) platformsPart(c Cause) string {
	switch {
	case c.Reason == finding.RateLimited && isPaused(c.Upstream):
		return "The certificate authority has paused requests after many failed attempts. " +
			"Check that the name points to us, and then contact us to resume them."
	case c.Reason == finding.RateLimited:
		until := "for now"
		if c.RetryAt.After(s.Now) {
			until = "until " + c.RetryAt.UTC().Format(dateLayout+", 15:04 UTC")
		}
		return "The certificate authority has reached a rate limit, and refuses a new certificate " + until +
			". It is tried again automatically. Asking again does not help."
	case c.Reason == finding.IssuerNotFound:
		return "It is requested from an issuer that does not exist. If you chose the issuer, " +
			"check its name and kind. Otherwise, contact us."
	case c.Reason == finding.IssuanceFailed:
		if cure, theirs := lookUp(ownersFault, c.Upstream); theirs {
			return failedAttemptText + " " + cure
		}
		return failedAttemptText + " Contact us for the details."
	case c.InOwnSecret && c.Reason == finding.NotRenewed:
		return "We see nothing that renews it. If you supplied it, replace it before then. Otherwise, contact us."
	case c.Reason == finding.NotReloaded:
		return "A server may still use an older one. If you run that server, restart it. Otherwise, contact us."
	case c.InOwnSecret:
		return "If you supplied the certificate, replace it. Otherwise, contact us."
	case c.InOwnIssuer:
		return "The problem seems to be with the Issuer in your namespace. If you manage that Issuer, " +
			"check its status, solvers and credentials. Otherwise, contact us."
	case c.Verdict == finding.Fail:
		return "The problem is on our side. You do not need to do anything."
	case c.Reason == finding.RenewalOverdue:
		return "Its renewal is overdue, and we have not found the cause yet. Please contact us."
	case c.Verdict == finding.Warn && s.Stuck:
		return "Getting a new certificate is taking longer than it should. The cause seems to be on our side."
	case s.Stuck:
		return "Getting a new certificate is taking longer than it should, and we have not found the cause yet. " +
			"Please contact us."
	case c.Verdict == finding.Warn:
		return "There may be a problem on our side. You do not need to do anything."
	case c.Verdict != finding.Unknown && !s.Requested && !s.Issued:
		return "If you have asked for one, check the name's spelling there, or contact us."
	case c.Verdict == finding.Unknown || s.Unchecked:
		return "We found no fault, but could not check everything."
	default:
		return "There is nothing for you to change."
	}
}

// A dnsFault is what the tenant is told of a name. The instruction is used if the finding has no record to set.
type dnsFault struct{ seen, instruction string }

const pointAtUs = "Point it at the address that we gave you, or ask us for that address."

var dnsFaults = map[finding.Reason]dnsFault{
	finding.PointsElsewhere: {"%s points to a server that is not ours.", pointAtUs},
	finding.NoSuchName: {"%s does not exist in DNS.",
		"Check its spelling and that its domain is registered. " + pointAtUs},
	finding.NoAddress:     {"%s has no address in DNS.", pointAtUs},
	finding.DanglingCNAME: {"%s has a CNAME record to a name that does not exist.", pointAtUs},
	finding.ReservedAddress: {
		"%s points to a private address, which the certificate authority cannot reach.", pointAtUs,
	},
	finding.LookupFailed: {"The name servers for %s do not answer.", "Check that its domain is registered, and ask your DNS provider."},
	finding.CNAMELoop: {"The CNAME records of %s, or of its _acme-challenge name, form a loop.",
		"Correct or remove one of them."},
	finding.PartlyElsewhere: {"Some of the addresses of %s are not ours.",
		"Remove the A and AAAA records that do not point to us."},
	finding.CAAForbids: {
		"The CAA records for %s do not allow our certificate authority.", "Ask us for the CAA record to add.",
	},
	finding.DNSSECBogus: {
		"The DNSSEC signatures for %s are not valid.",
		"Ask your DNS provider to sign the zone again, or correct the DS record at your registrar.",
	},
	finding.BehindProxy: {
		"%s is behind a proxy or CDN.", "Make sure that it passes requests for /.well-known/acme-challenge/ on to us.",
	},
	finding.ResolversDisagree: {
		"DNS servers give different answers for %s.",
		"If you have just changed it, wait. Otherwise check that all its name servers agree.",
	},
}

// tenantsPart says what the tenant is to change. Faults in their own manifests are told as the check tells them.
func tenantsPart(c Cause) string {
	fault, known := dnsFaults[c.Reason]
	if !known || c.Name == "" {
		return c.Message + "."
	}
	seen, record := fmt.Sprintf(fault.seen, finding.Printable(c.Name, 300)), c.Remedy
	if record == (finding.Remedy{}) {
		return seen + " " + fault.instruction
	}
	spelled := fmt.Sprintf("type %s, name %s, value %s", record.Type, record.Name, record.Value)
	if record.Type == "CAA" {
		return seen + " Add this DNS record: " + spelled + " (keep the others)."
	}
	return seen + " Set this DNS record: " + spelled + " (remove any other A, AAAA or CNAME record of that name)."
}
