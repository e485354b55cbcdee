package diagnose

import (
	"cmp"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// notRenewed finds a certificate in its last sixth that nothing in sight renews.
func notRenewed(s *Secret) finding.Finding {
	if !s.inLastSixth() || s.Expired() || s.Renewed() {
		return finding.Finding{}
	}
	return finding.NotRenewed.Because("the certificate in %s expires at %s; %s",
		s.describe(), finding.Moment(s.Leaf.NotAfter), s.whyNotRenewed())
}

// whyNotRenewed ends with the cure.
func (s *Secret) whyNotRenewed() string {
	origin := s.origin()
	guess, _ := origin.Source()
	switch cert := origin.Certificate; {
	case cert != nil:
		return "Certificate " + cert.Namespace + "/" + cert.Name + " has renewal.policy: Disabled; " +
			"renew it with cmctl renew, or remove that policy"
	case origin != s && origin.Missing:
		return "its source, " + origin.describeFrom(s) + ", is gone; restore that, or create a Certificate for it"
	case origin.Copier.Name == certmanager.Karmada && guess == nil:
		return "Karmada has delivered no newer one, and its control plane was not read; " +
			"check that the control plane runs and renews it"
	case origin.Copier.Name != "" || (origin != s && !origin.Exists):
		return cmp.Or(origin.Copier.Name, s.Copier.Name) + " has delivered no newer one; " +
			"check that it runs, and that something renews its source"
	case origin != s:
		return "no Certificate renews its source, " + origin.describeFrom(s) + "; replace that, or create a Certificate for it"
	default:
		return "no Certificate renews it; replace it, or create a Certificate for it"
	}
}
