package tree

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// withoutDuplicates keeps one object of each name, and notes each name that is declared more than once.
func withoutDuplicates(entries []*Object) (kept []*Object, notes []string) {
	kept = entries[:0]
	at, namesakes := make(map[cluster.Key]int, len(entries)), map[int][]*Object{}
	for _, entry := range entries {
		key := cluster.KeyOf(entry.Object)
		if i, found := at[key]; found {
			namesakes[i] = append(namesakes[i], entry)
		} else {
			at[key], kept = len(kept), append(kept, entry)
		}
	}
	for _, i := range slices.Sorted(maps.Keys(namesakes)) {
		var note string
		kept[i], note = choose(append([]*Object{kept[i]}, namesakes[i]...))
		notes = append(notes, note)
	}
	return kept, notes
}

// choose takes the last object, but never lets a patch replace a whole one.
func choose(namesakes []*Object) (chosen *Object, note string) {
	const placesListed = 5
	var places []string
	var allLabels labels.Set
	hasPatch := false
	for _, entry := range namesakes {
		if chosen == nil || !IsPatch(entry.Object) || IsPatch(chosen.Object) {
			chosen = entry
		}
		places = append(places, entry.Source.String())
		allLabels, hasPatch = labels.Merge(allLabels, entry.Object.GetLabels()), hasPatch || IsPatch(entry.Object)
	}
	times := fmt.Sprint(len(places), " times")
	if len(places) == 2 {
		times = "twice"
	}
	note = fmt.Sprintf("%s is declared %s (%s). ", manifest.Name(chosen.Object), times, finding.Abridge(places, placesListed))
	// A Namespace has no spec to tell a patch by.
	if namespace, ok := chosen.Object.(*corev1.Namespace); ok {
		namespace.Labels = allLabels
		return chosen, note + "Its labels were merged"
	}
	note += "The one at " + chosen.Source.String() + " counts"
	if hasPatch {
		note += ". One with an incomplete spec is taken for a patch, and not applied"
	}
	return chosen, note
}

// IsPatch reports whether an object lacks fields that an API server requires.
func IsPatch(object client.Object) bool {
	switch o := object.(type) {
	case *corev1.Namespace:
		return false
	case *corev1.ConfigMap:
		return len(o.Data) == 0
	case *cmapi.Certificate:
		return o.Spec.SecretName == "" || o.Spec.IssuerRef.Name == ""
	case *gwapi.Gateway:
		return o.Spec.GatewayClassName == "" || len(o.Spec.Listeners) == 0
	case *gwapi.ListenerSet:
		return o.Spec.ParentRef.Name == "" || len(o.Spec.Listeners) == 0
	case *networkingv1.Ingress:
		return len(o.Spec.Rules) == 0 && o.Spec.DefaultBackend == nil
	case *policyv1alpha1.PropagationPolicy:
		return len(o.Spec.ResourceSelectors) == 0
	case *policyv1alpha1.ClusterPropagationPolicy:
		return len(o.Spec.ResourceSelectors) == 0
	case cmapi.GenericIssuer:
		if acme := o.GetSpec().ACME; acme != nil {
			return acme.Server == "" || acme.PrivateKey.Name == ""
		}
	}
	spec := reflect.ValueOf(object).Elem().FieldByName("Spec")
	return spec.IsValid() && spec.IsZero()
}
