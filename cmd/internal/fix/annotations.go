package fix

import (
	"slices"
	"strconv"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/cluster"
)

// tlsACME has the ingress shim use cert-manager's default issuer when no other is named.
const tlsACME = "kubernetes.io/tls-acme"

// triggers are the annotations that start a kind's shim. An override removes them all.
func triggers(kind cluster.Kind) []string {
	keys := []string{cmapi.IngressClusterIssuerNameAnnotationKey, cmapi.IngressIssuerNameAnnotationKey}
	if kind == cluster.Ingress {
		keys = append(keys, tlsACME)
	}
	return keys
}

// activeTriggers are those that the object has.
func activeTriggers(kind cluster.Kind, object metav1.Object) []string {
	return slices.DeleteFunc(triggers(kind), func(key string) bool {
		value, found := object.GetAnnotations()[key]
		if key == tlsACME {
			found, _ = strconv.ParseBool(value) // as the shim does
		}
		return !found
	})
}

func annotated(kind cluster.Kind, object metav1.Object) bool {
	return len(activeTriggers(kind, object)) > 0
}
