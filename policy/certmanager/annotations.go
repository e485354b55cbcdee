package certmanager

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	issuerKey        = cmapi.IngressIssuerNameAnnotationKey
	clusterIssuerKey = cmapi.IngressClusterIssuerNameAnnotationKey
	// tlsACMEAnnotation asks the ingress shim for cert-manager's default issuer.
	tlsACMEAnnotation = "kubernetes.io/tls-acme"
	obsoleteDomain    = "certmanager.k8s.io/"

	// maxTypos is how many edits a misspelt key may be from the right one.
	maxTypos = 3
)

// Triggers returns the annotations that start the shim of a kind of owner.
func Triggers[K ~string](kind K) []string {
	if kind == IngressKind {
		return []string{clusterIssuerKey, issuerKey, tlsACMEAnnotation}
	}
	return []string{clusterIssuerKey, issuerKey}
}

// ActiveTriggers returns those that the owner itself has.
func ActiveTriggers[K ~string](kind K, owner metav1.Object) []string {
	return slices.DeleteFunc(Triggers(kind), func(key string) bool {
		value, found := owner.GetAnnotations()[key]
		if key == tlsACMEAnnotation {
			found, _ = strconv.ParseBool(value) // as the shim does
		}
		return !found
	})
}

// NamesIssuer reports whether an object has one of the two annotations that name an issuer.
func NamesIssuer(owner metav1.Object) bool {
	_, issuer := owner.GetAnnotations()[issuerKey]
	_, clusterIssuer := owner.GetAnnotations()[clusterIssuerKey]
	return issuer || clusterIssuer
}

// MistakenAnnotation says why cert-manager ignores an object's attempt to ask for a certificate, or returns "".
func MistakenAnnotation(owner metav1.Object) string {
	if NamesIssuer(owner) {
		return ""
	}
	annotations := owner.GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		switch meant := MeantKey(key); {
		case meant == "":
		case strings.HasPrefix(key, obsoleteDomain):
			return fmt.Sprintf("its annotation %s is obsolete, and cert-manager ignores it; rename it to %s",
				key, meant)
		default:
			return fmt.Sprintf("cert-manager does not know its annotation %s; rename it to %s", key, meant)
		}
	}
	for _, key := range []string{clusterIssuerKey, issuerKey} {
		if _, found := owner.GetLabels()[key]; found {
			return fmt.Sprintf("it has %s as a label; make that an annotation", key)
		}
	}
	if wanted, _ := strconv.ParseBool(annotations[tlsACMEAnnotation]); wanted {
		return fmt.Sprintf("its annotation %s works only on an Ingress, "+
			"and only if cert-manager has a default issuer; add the annotation %s",
			tlsACMEAnnotation, clusterIssuerKey)
	}
	return ""
}

// MeantKey returns the issuer annotation that a key is a wrong spelling of, or "".
func MeantKey(key string) string {
	key = strings.ToLower(key)
	domain, name, _ := strings.Cut(key, "/")
	squeezed := strings.NewReplacer("-", "", "_", "", ".", "")
	if strings.Contains(squeezed.Replace(domain), "certmanager") {
		switch squeezed.Replace(name) {
		case "clusterissuer", "clusterissuername":
			return clusterIssuerKey
		case "issuer", "issuername":
			return issuerKey
		}
	}
	for _, right := range []string{clusterIssuerKey, issuerKey} {
		if WithinEdits(key, right, maxTypos) {
			return right
		}
	}
	return ""
}

// WithinEdits reports whether at most that many insertions, deletions and replacements turn a into b.
func WithinEdits(a, b string, edits int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case a == "" || b == "":
		return len(a)+len(b) <= edits
	case edits == 0:
		return false
	default:
		return WithinEdits(a[1:], b, edits-1) || WithinEdits(a, b[1:], edits-1) || WithinEdits(a[1:], b[1:], edits-1)
	}
}
