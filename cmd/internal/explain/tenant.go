package explain

import (
	"slices"
	"strings"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/policy"
)

// forTenant words the report for the name's owner. It names nothing in the clusters.
func (t *tracer) forTenant(r *report) string {
	var theirs []string
	var theirFault, ourFault, unsure bool
	for _, l := range r.links() {
		switch tenant := diagnosis.ActorFor(l.Reason) == diagnosis.Tenant; {
		case tenant && l.Verdict.WorseThan(policy.Unknown):
			theirFault = theirFault || l.Verdict == policy.Fail
			if sentence := l.Message + "."; !slices.Contains(theirs, sentence) {
				theirs = append(theirs, sentence)
			}
		case l.Verdict == policy.Fail:
			ourFault = true
		case l.Verdict == policy.Unknown:
			unsure = true
		}
	}

	text := []string{t.standing(theirFault || ourFault, unsure)}
	switch {
	case theirFault && t.valid != nil:
		text = append(append(text, "Its renewal needs a change on your side:"), theirs...)
	case theirFault:
		text = append(append(text, "This needs a change on your side:"), theirs...)
		if t.requested && !ourFault {
			text = append(text, "Once that is done, the certificate is issued with no further request.")
		}
	case len(theirs) > 0:
		text = append(append(text, "Please look into this:"), theirs...)
	case unsure:
		text = append(text, "We could not check everything, but found nothing for you to change.")
	default:
		text = append(text, "There is nothing for you to change.")
	}
	if ourFault && !theirFault {
		text = append(text, "We have found a fault on our side, which is ours to mend.")
	}
	return strings.Join(text, " ")
}

func (t *tracer) standing(broken, unsure bool) string {
	subject := "The certificate for " + t.hostname
	switch {
	case t.valid != nil && t.valid.Status.NotAfter != nil:
		return subject + " is valid until " + t.valid.Status.NotAfter.UTC().Format("2 January 2006") + "."
	case t.valid != nil:
		return subject + " has been issued."
	case !t.requested:
		return "We see no request for a certificate for " + t.hostname + " yet."
	case broken:
		return subject + " cannot be issued yet."
	case unsure:
		return subject + " has not been issued yet."
	default:
		return subject + " is on its way."
	}
}
