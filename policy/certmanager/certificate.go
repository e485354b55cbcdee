package certmanager

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/finding"
)

// maxNames bounds the work of one judgement. No CA signs nearly as many.
const maxNames = 1000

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

// TooManyNames gives the finding for a Certificate that is too large to judge.
func TooManyNames(names []string) (f finding.Finding, tooMany bool) {
	if len(names) <= maxNames {
		return f, false
	}
	return finding.TooManyNames.Because(
		"the Certificate has %d names and certfence judges at most %d; split it", len(names), maxNames), true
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

// Condition returns the condition of that type if it is true, and otherwise nil.
func Condition(cert *cmapi.Certificate, conditionType cmapi.CertificateConditionType) *cmapi.CertificateCondition {
	for i, condition := range cert.Status.Conditions {
		if condition.Type == conditionType && condition.Status == cmmeta.ConditionTrue {
			return &cert.Status.Conditions[i]
		}
	}
	return nil
}

// Serving reports whether the Secret holds an issued certificate that has not expired.
func Serving(cert *cmapi.Certificate, now time.Time) bool {
	ready := Condition(cert, cmapi.CertificateConditionReady) != nil
	if cert.Status.NotAfter == nil {
		return ready
	}
	// A temporary certificate has an expiry too, but no revision.
	temporary := WantsTemporary(cert) && cert.Status.Revision == nil && !ready
	return !temporary && now.Before(cert.Status.NotAfter.Time)
}
