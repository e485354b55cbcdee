package certmanager

import (
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
)

// ChallengeName is the name that a Challenge proves, as its Certificate lists it.
func ChallengeName(challenge *cmacme.Challenge) string {
	name := strings.ToLower(challenge.Spec.DNSName)
	if challenge.Spec.Wildcard {
		return "*." + name
	}
	return name
}

// A Symptom is how a Challenge's self-check is failing. It is not the cause:
// a missing Gateway and wrong DNS both show as Symptom404.
type Symptom string

// The symptoms.
const (
	SymptomDNS     Symptom = "dns"
	Symptom404     Symptom = "404"
	Symptom5xx     Symptom = "5xx"
	SymptomTimeout Symptom = "timeout"
	SymptomOther   Symptom = "other"
)

// SymptomOf reads cert-manager's status. It gives "" for a Challenge that holds
// no slot, or has reported nothing yet.
func SymptomOf(challenge *cmacme.Challenge) Symptom {
	reason := challenge.Status.Reason
	has := func(text string) bool { return strings.Contains(reason, text) }
	switch {
	case !challenge.Status.Processing || reason == "" || challenge.Status.State == cmacme.Valid:
		return ""
	case challenge.Status.Presented && challenge.Spec.Solver.WaitInsteadOfSelfCheck != nil: // it runs no self-check
		return ""
	case has("wrong status code '404'"):
		return Symptom404
	case has("wrong status code '5"):
		return Symptom5xx
	// A lookup can time out too, so DNS comes first.
	case has("lookup "), has("DNS-01 challenge propagation"):
		return SymptomDNS
	case has("context deadline exceeded"), has("Client.Timeout"), has("i/o timeout"):
		return SymptomTimeout
	default:
		return SymptomOther
	}
}
