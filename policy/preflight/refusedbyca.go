package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/ca"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// refusedByCA finds what the CA is certain to refuse, when the order is placed or at its end.
func refusedByCA(a *certmanager.Attempt) finding.Finding {
	acme := a.Issuer.GetSpec().ACME
	spec, profile := &a.Certificate.Spec, a.CA.Profile(acme.Profile)
	under := ""
	if acme.Profile != "" {
		under = fmt.Sprintf(" under the profile %q", acme.Profile)
	}
	refused := finding.RefusedByCA.Because
	ip := slices.IndexFunc(a.Names, func(name certmanager.Identifier) bool { return certmanager.IsIP(name.Value) })
	switch {
	case profile.Withdrawn:
		return refused("%s asks for the profile %q, which %s has withdrawn; remove spec.acme.profile, or name another",
			a.DescribeIssuer(), acme.Profile, a.CA)
	case profile.Names > 0 && len(a.Names) > profile.Names:
		return refused("the certificate has %d names, and %s takes at most %d%s; split it",
			len(a.Names), a.CA, profile.Names, under)
	case a.CA.Requests == nil:
		return finding.Finding{}
	case ip >= 0 && profile.Known && !profile.IPAddresses:
		return refused("%s issues for an IP address such as %s only under the profile \"shortlived\", "+
			"which %s does not ask for; remove the address, or use an issuer with that profile",
			a.CA, a.Names[ip].Value, a.DescribeIssuer())
	case certmanager.IsIP(commonName(spec)):
		return refused("%s takes no IP address as the common name; remove the common name %s", a.CA, commonName(spec))
	case acme.EnableDurationFeature && spec.Duration != nil:
		return refused("%s has enableDurationFeature, so it asks for the certificate's duration, "+
			"and %s lets nobody choose one; remove the duration, or turn that feature off", a.DescribeIssuer(), a.CA)
	case len(spec.EmailAddresses) > 0:
		return refused("%s signs no email addresses; remove them from the certificate", a.CA)
	case len(spec.URIs) > 0:
		return refused("%s signs no URIs; remove them from the certificate", a.CA)
	default:
		return refusedKey(a.CA, spec)
	}
}

func refusedKey(authority ca.Authority, spec *cmapi.CertificateSpec) finding.Finding {
	algorithm, size := privateKey(spec)
	signs := authority.Requests
	var key string
	switch {
	case algorithm == cmapi.Ed25519KeyAlgorithm:
		key = "Ed25519 key"
	case algorithm == cmapi.RSAKeyAlgorithm && !slices.Contains(signs.RSASizes, size),
		algorithm == cmapi.ECDSAKeyAlgorithm && !slices.Contains(signs.ECDSASizes, size):
		key = fmt.Sprintf("%s key of %d bits", algorithm, size)
	default:
		return finding.Finding{}
	}
	return finding.RefusedByCA.Because("%s signs no %s; set the private key to RSA (%s) or ECDSA (%s)",
		authority, key, showSizes(signs.RSASizes), showSizes(signs.ECDSASizes))
}

// privateKey applies cert-manager's defaults.
func privateKey(spec *cmapi.CertificateSpec) (algorithm cmapi.PrivateKeyAlgorithm, size int) {
	key := cmp.Or(spec.PrivateKey, &cmapi.CertificatePrivateKey{})
	algorithm, size = cmp.Or(key.Algorithm, cmapi.RSAKeyAlgorithm), max(key.Size, 0)
	if algorithm == cmapi.RSAKeyAlgorithm {
		return algorithm, cmp.Or(size, 2048)
	}
	return algorithm, cmp.Or(size, 256)
}

func showSizes(sizes []int) string {
	var texts []string
	for _, size := range sizes {
		texts = append(texts, strconv.Itoa(size))
	}
	return strings.Join(texts, ", ")
}
