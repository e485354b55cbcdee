package preflight

import (
	"fmt"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/ca"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// backdating is how much of a certificate's life has passed when it is issued.
const backdating = time.Hour

// renewsTooOften finds renewals that outrun the CA's limit for one set of names.
func renewsTooOften(a *certmanager.Attempt) finding.Finding {
	limit, spec := a.CA.SetLimit, &a.Certificate.Spec
	renewalDisabled := spec.Renewal != nil && spec.Renewal.Policy == cmapi.CertificateRenewalPolicyDisabled
	if limit.Certificates == 0 || renewalDisabled {
		return finding.Finding{}
	}
	warn := func(when string, age time.Duration) finding.Finding {
		pace := "as soon as it is issued"
		if interval := (age - backdating).Round(time.Hour); interval > 0 {
			pace = "about every " + showDuration(interval)
		}
		return finding.RenewsTooOften.Because(
			"%sthe certificate renews %s, but %s issues only %d for one set of names in %s, "+
				"so some renewals are refused; %s",
			when, pace, a.CA, limit.Certificates, showDuration(limit.Period), renewalAdvice(spec))
	}
	tooSoon := func(age time.Duration) bool { return age-backdating < limit.Interval() }

	if age, known := observedRenewalAge(a.Certificate); known && tooSoon(age) {
		return warn("", age)
	}
	if hasARI(a.Certificate) || (spec.Renewal != nil && len(spec.Renewal.Windows) > 0) {
		return finding.Finding{}
	}
	for i, lifetime := range lifetimes(a) {
		age := renewalAge(spec, lifetime.Duration)
		if !tooSoon(age) {
			continue
		}
		when := fmt.Sprintf("with a lifetime of %s, ", showDuration(lifetime.Duration))
		if i > 0 {
			when = "from " + lifetime.From.Format(time.DateOnly) + ", " + when
		}
		return warn(when, age)
	}
	return finding.Finding{}
}

// observedRenewalAge is how old the issued certificate will be when it is renewed.
func observedRenewalAge(cert *cmapi.Certificate) (age time.Duration, known bool) {
	status := &cert.Status
	temporary := certmanager.WantsTemporary(cert) && status.Revision == nil
	if status.NotBefore == nil || status.RenewalTime == nil || temporary {
		return 0, false
	}
	return status.RenewalTime.Sub(status.NotBefore.Time), true
}

// renewalAge predicts the same. cert-manager ignores a renewBefore that is not under the real lifetime.
func renewalAge(spec *cmapi.CertificateSpec, lifetime time.Duration) time.Duration {
	switch before, percent := spec.RenewBefore, spec.RenewBeforePercentage; {
	case before != nil && before.Duration > 0 && before.Duration < lifetime:
		return lifetime - before.Duration
	case percent != nil && *percent > 0 && *percent < 100:
		return lifetime / 100 * time.Duration(100-*percent)
	default:
		return lifetime / 3 * 2
	}
}

func lifetimes(a *certmanager.Attempt) []ca.Lifetime {
	acme := a.Issuer.GetSpec().ACME
	if acme.EnableDurationFeature && a.Certificate.Spec.Duration != nil {
		return []ca.Lifetime{{Duration: a.Certificate.Spec.Duration.Duration}}
	}
	return a.CA.Profile(acme.Profile).LifetimesFrom(a.Now)
}

// hasARI reports whether the CA chooses the time of renewal.
func hasARI(cert *cmapi.Certificate) bool {
	return cert.Status.ACME != nil && cert.Status.ACME.ARI != nil
}

func renewalAdvice(spec *cmapi.CertificateSpec) string {
	switch {
	case spec.RenewBefore != nil:
		return "lower or remove renewBefore, which is " + showDuration(spec.RenewBefore.Duration)
	case spec.RenewBeforePercentage != nil:
		return fmt.Sprintf("lower or remove renewBeforePercentage, which is %d", *spec.RenewBeforePercentage)
	default:
		return "use certificates that live longer"
	}
}

// showDuration writes a duration as in a manifest: 720h, not 720h0m0s.
func showDuration(duration time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(duration.String())
}
