package manifest

import (
	"fmt"
	"reflect"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/cluster"
)

// withoutDuplicates keeps the last object of each name, but never lets a patch replace a whole object.
func withoutDuplicates(entries []Entry) (kept []Entry, notes []string) {
	kept = entries[:0]
	at := make(map[cluster.Key]int, len(entries))
	for _, later := range entries {
		key := cluster.KeyOf(later.Object)
		i, found := at[key]
		if !found {
			at[key], kept = len(kept), append(kept, later)
			continue
		}
		var note string
		kept[i], note = choose(kept[i], later)
		if note != "" {
			notes = append(notes, note)
		}
	}
	return kept, notes
}

func choose(earlier, later Entry) (chosen Entry, note string) {
	// The same file can be named twice, as itself and through its folder.
	if earlier.Source == later.Source && reflect.DeepEqual(earlier.Object, later.Object) {
		return later, ""
	}
	twice := fmt.Sprintf("%s stands twice, at %s and at %s", Name(later.Object), earlier.Source, later.Source)
	patch := func(entry Entry) string {
		return fmt.Sprintf("%s. The one at %s has no complete spec, so it was taken for a patch and not applied", twice, entry.Source)
	}
	// A Namespace has no spec to tell a patch by.
	if namespace, ok := later.Object.(*corev1.Namespace); ok {
		namespace.Labels = labels.Merge(earlier.Object.GetLabels(), namespace.Labels)
		return later, twice + ". It has the labels of both"
	}
	switch earlierRank, laterRank := completeness(earlier.Object), completeness(later.Object); {
	case laterRank < earlierRank:
		return earlier, patch(later)
	case earlierRank < laterRank:
		return later, patch(earlier)
	default:
		return later, twice + ". The second counts"
	}
}

// How much of its spec an object has.
const (
	noSpec = iota
	partialSpec
	wholeSpec
)

// IsPatch reports whether an object lacks fields that an API server requires.
func IsPatch(object client.Object) bool { return completeness(object) != wholeSpec }

func completeness(object client.Object) int {
	whole := true
	switch o := object.(type) {
	case *corev1.Namespace:
		return wholeSpec
	case *corev1.ConfigMap:
		whole = len(o.Data) > 0
	case *cmapi.Certificate:
		whole = o.Spec.SecretName != "" && o.Spec.IssuerRef.Name != ""
	case cmapi.GenericIssuer:
		acme := o.GetSpec().ACME
		whole = acme == nil || (acme.Server != "" && acme.PrivateKey.Name != "")
	case *gwapi.Gateway:
		whole = o.Spec.GatewayClassName != "" && len(o.Spec.Listeners) > 0
	case *gwapi.ListenerSet:
		whole = o.Spec.ParentRef.Name != "" && len(o.Spec.Listeners) > 0
	}
	spec := reflect.ValueOf(object).Elem().FieldByName("Spec")
	switch {
	case spec.IsValid() && spec.IsZero():
		return noSpec
	case !whole:
		return partialSpec
	default:
		return wholeSpec
	}
}
