package certmanager

import (
	"net/netip"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Names lists the identifiers that the CA will be asked for, as it spells them.
func Names(cert *cmapi.Certificate) []string {
	names := slices.Concat(cert.Spec.DNSNames, cert.Spec.IPAddresses)
	if cert.Spec.CommonName != "" {
		names = append(names, cert.Spec.CommonName)
	}
	for i, name := range names {
		// A variable in a manifest, such as ${DOMAIN}, must still match itself elsewhere.
		if !strings.ContainsAny(name, "${") {
			names[i] = strings.ToLower(name)
		}
		if addr, ok := parseAddr(name); ok {
			names[i] = addr.String()
		}
	}
	return distinct(names)
}

// SecretOf names the Secret that the Certificate writes.
func SecretOf(cert *cmapi.Certificate) types.NamespacedName {
	return types.NamespacedName{Namespace: cert.Namespace, Name: cert.Spec.SecretName}
}

// distinct keeps the first of each, in place.
func distinct(names []string) []string {
	seen := make(map[string]bool, len(names))
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

// Covers reports whether a certificate's name, which may be a wildcard, is valid for a hostname.
func Covers(name, hostname string) bool {
	_, parent, _ := strings.Cut(hostname, ".")
	return name == hostname || name == "*."+parent
}

// IsIP reports whether an identifier is an IP address.
func IsIP(name string) bool {
	_, ok := parseAddr(name)
	return ok
}

func parseAddr(name string) (netip.Addr, bool) {
	// Most names are hostnames, and each failure to parse one allocates an error.
	if name == "" || (name[len(name)-1] > '9' && !strings.Contains(name, ":")) {
		return netip.Addr{}, false
	}
	addr, err := netip.ParseAddr(name)
	return addr, err == nil
}

// AsOrdered is the Certificate as one of its Orders asks for it. The two differ
// once the Certificate is edited, since cert-manager does not update an Order's spec.
func AsOrdered(cert *cmapi.Certificate, order *cmacme.Order) *cmapi.Certificate {
	ordered := *cert
	ordered.Labels, ordered.Annotations = order.Labels, order.Annotations
	ordered.Spec.IssuerRef = order.Spec.IssuerRef
	ordered.Spec.CommonName = order.Spec.CommonName
	ordered.Spec.DNSNames = order.Spec.DNSNames
	ordered.Spec.IPAddresses = order.Spec.IPAddresses
	return &ordered
}

// AsRequested is the Certificate as the Order of one of its requests will ask for it.
func AsRequested(cert *cmapi.Certificate, request *cmapi.CertificateRequest) *cmapi.Certificate {
	requested := *cert
	requested.Labels, requested.Annotations = request.Labels, request.Annotations
	requested.Spec.IssuerRef = request.Spec.IssuerRef
	return &requested
}

// WantsTemporary reports whether cert-manager is to write a self-signed certificate while it waits.
func WantsTemporary(cert *cmapi.Certificate) bool {
	return cert.Annotations[cmapi.IssueTemporaryCertificateAnnotation] == "true"
}
