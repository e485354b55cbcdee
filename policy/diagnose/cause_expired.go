package diagnose

import "github.com/certfence/certfence/policy/finding"

// expired finds a certificate that has. It goes by the Certificate's status if the Secret says nothing.
func expired(s *Secret) finding.Finding {
	if !s.Expired() {
		return finding.Finding{}
	}
	return finding.Expired.Because("the certificate in %s expired at %s; %s",
		s.describe(), finding.Moment(s.Leaf.NotAfter), s.whyExpired())
}

func (s *Secret) whyExpired() string {
	switch cert := s.Certificate; {
	case s.Behind():
		source, _ := s.Source()
		return "it seems to be a stale copy of " + source.describeFrom(s) + ", which has one until " +
			finding.Moment(source.Leaf.NotAfter) + "; " + s.howToUpdate()
	case !s.Renewed():
		return s.whyNotRenewed()
	case cert == nil:
		return "it is a copy, so renew " + s.origin().describeFrom(s)
	case Issuing(cert) || Failed(cert):
		return "its renewal has not finished"
	default:
		return "cert-manager has not started to renew it, so check that it is running and read its log"
	}
}
