package certmanager

import (
	"slices"
	"strconv"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Triggers returns the annotations that start the shim of a kind of owner.
func Triggers[K ~string](kind K) []string {
	keys := []string{cmapi.IngressClusterIssuerNameAnnotationKey, cmapi.IngressIssuerNameAnnotationKey}
	if kind == IngressKind {
		keys = append(keys, tlsACMEAnnotation)
	}
	return keys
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
