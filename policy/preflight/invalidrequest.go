package preflight

import (
	"net"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

const (
	maxCommonNameBytes     = 64
	minRSASize, maxRSASize = 2048, 8192
)

// invalidRequest finds what cert-manager itself refuses.
func invalidRequest(a *certmanager.Attempt) finding.Finding {
	if a.Stage == certmanager.OrderCreate || a.Stage == certmanager.ChallengeCreate {
		return finding.Finding{} // it has accepted this request
	}
	spec := &a.Certificate.Spec
	// A Certificate that is in a cluster has passed the webhook, or there is none.
	if a.Certificate.UID == "" && a.Certificate.Status.Revision == nil {
		if f := refusedByWebhook(spec); f.Reason != "" {
			return f
		}
	}
	name := commonName(spec)
	sameIP := func(address string) bool { return net.ParseIP(address).String() == name }
	switch {
	case name == "" || slices.Contains(spec.DNSNames, name) || slices.ContainsFunc(spec.IPAddresses, sameIP):
		return finding.Finding{}
	case slices.ContainsFunc(spec.DNSNames, func(other string) bool { return strings.EqualFold(other, name) }):
		return finding.InvalidRequest.Because("the common name %q is among the DNS names only in another case, "+
			"so cert-manager places no ACME order; write both in lower case", name)
	default:
		return finding.InvalidRequest.Because(
			"the common name %q is not among the certificate's DNS names or IP addresses, "+
				"so cert-manager places no ACME order; add it to them, or remove the common name", name)
	}
}

// commonName returns the request's, or "" if it has none or its literalSubject is too intricate to be sure.
func commonName(spec *cmapi.CertificateSpec) (name string) {
	if spec.CommonName != "" || spec.LiteralSubject == "" {
		return spec.CommonName
	}
	if strings.ContainsAny(spec.LiteralSubject, `\"#+;`) || strings.Count(spec.LiteralSubject, "CN") != 1 {
		return ""
	}
	for attribute := range strings.SplitSeq(spec.LiteralSubject, ",") {
		if value, found := strings.CutPrefix(strings.TrimSpace(attribute), "CN="); found {
			name = strings.TrimSpace(value)
		}
	}
	return name
}

func refusedByWebhook(spec *cmapi.CertificateSpec) finding.Finding {
	refuse := func(format string, args ...any) finding.Finding {
		return finding.InvalidRequest.Because("cert-manager's webhook refuses the Certificate: "+format, args...)
	}
	duration := cmapi.DefaultCertificateDuration
	if spec.Duration != nil {
		duration = spec.Duration.Duration
	}
	algorithm, size := privateKey(spec)
	badIP := slices.IndexFunc(spec.IPAddresses, func(address string) bool { return net.ParseIP(address) == nil })
	switch percent := spec.RenewBeforePercentage; {
	case len(commonName(spec)) > maxCommonNameBytes:
		return refuse("its common name is longer than %d bytes; remove it, and keep the name among the DNS names",
			maxCommonNameBytes)
	case badIP >= 0:
		return refuse("%q is not an IP address; correct or remove it", spec.IPAddresses[badIP])
	case algorithm == cmapi.RSAKeyAlgorithm && (size < minRSASize || size > maxRSASize):
		return refuse("an RSA key cannot have %d bits; set its size to 2048, 3072 or 4096", size)
	case algorithm == cmapi.ECDSAKeyAlgorithm && !slices.Contains([]int{256, 384, 521}, size):
		return refuse("an ECDSA key cannot have %d bits; set its size to 256 or 384", size)
	case duration < cmapi.MinimumCertificateDuration:
		return refuse("its duration of %s is under %s; raise or remove it",
			showDuration(duration), showDuration(cmapi.MinimumCertificateDuration))
	case percent != nil && (*percent <= 0 || *percent >= 100):
		return refuse("renewBeforePercentage is %d, and must be from 1 to 99; correct or remove it", *percent)
	case spec.RenewBefore == nil:
		return finding.Finding{}
	case percent != nil:
		return refuse("it has both renewBefore and renewBeforePercentage; remove one")
	case spec.RenewBefore.Duration < cmapi.MinimumRenewBefore || spec.RenewBefore.Duration >= duration:
		return refuse(
			"renewBefore is %s, and must be at least %s and less than the duration of %s; correct or remove it",
			showDuration(spec.RenewBefore.Duration), showDuration(cmapi.MinimumRenewBefore), showDuration(duration))
	default:
		return finding.Finding{}
	}
}
