// Package propagation predicts what Karmada's members get of a control plane's objects.
// Selectors are matched by Karmada's own code.
package propagation

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	"github.com/karmada-io/karmada/pkg/util/names"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

// A Group is members that get the same objects.
type Group struct {
	// Members is empty for a member that nothing names. It stands for those that only the scheduler could tell.
	Members []string
	// Store has all that the members get or may get, so that nothing is wrongly missing.
	Store *cluster.Store
	// Sure has what they are certain to get.
	Sure sets.Set[cluster.Key]
	// Notes name the overrides that could not be applied.
	Notes []string
}

// A Fleet is a control plane's objects and the policies among them.
type Fleet struct {
	claims       []claim
	propagations map[string][]*propagation // by namespace, and the cluster-wide ones under ""
	placements   []*propagation
	overrides    overrides
	members      []member
}

// A claim is an object and the policy that propagates it.
type claim struct {
	object client.Object
	// by is nil for a Namespace that Karmada sends everywhere by itself.
	by *propagation
}

// New finds the policy that claims each object.
func New(objects []client.Object) *Fleet {
	f := &Fleet{propagations: map[string][]*propagation{}, overrides: overrides{}}
	for _, object := range objects {
		f.addPolicy(object)
	}
	f.members = findMembers(objects, f.placements, f.overrides)
	dependencies := map[cluster.Key]*propagation{}
	var unclaimed []client.Object
	for _, object := range slices.Concat(objects, f.issuedSecrets(objects)) {
		if neverPropagated(object) {
			continue
		}
		by := f.claimant(object)
		if by == nil && !isSyncedNamespace(object) {
			unclaimed = append(unclaimed, object)
			continue
		}
		f.claims = append(f.claims, claim{object, by})
		if ingress, ok := object.(*networkingv1.Ingress); ok && by.spec.PropagateDeps {
			for _, tls := range ingress.Spec.TLS {
				dependencies[cluster.Key{Kind: cluster.Secret, Namespace: ingress.Namespace, Name: tls.SecretName}] = by
			}
		}
	}
	for _, object := range unclaimed {
		if by := dependencies[cluster.KeyOf(object)]; by != nil {
			f.claims = append(f.claims, claim{object, by})
		}
	}
	return f
}

func (f *Fleet) addPolicy(object client.Object) {
	var p *propagation
	switch o := object.(type) {
	case *policyv1alpha1.PropagationPolicy:
		p = &propagation{o, &o.Spec}
	case *policyv1alpha1.ClusterPropagationPolicy:
		p = &propagation{o, &o.Spec}
	case *policyv1alpha1.OverridePolicy:
		f.overrides.add(o, o.Spec)
	case *policyv1alpha1.ClusterOverridePolicy:
		f.overrides.add(o, o.Spec)
	}
	if p != nil {
		f.propagations[object.GetNamespace()] = append(f.propagations[object.GetNamespace()], p)
		f.placements = append(f.placements, p)
	}
}

// issuedSecrets are those that cert-manager makes for the Certificates that stay on the control plane.
func (f *Fleet) issuedSecrets(objects []client.Object) (secrets []client.Object) {
	for _, object := range objects {
		cert, ok := object.(*cmapi.Certificate)
		if !ok || f.claimant(cert) != nil {
			continue
		}
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
			Namespace: cert.Namespace, Name: cert.Spec.SecretName,
			Labels: map[string]string{cmapi.PartOfCertManagerControllerLabelKey: "true"},
		}}
		if template := cert.Spec.SecretTemplate; template != nil {
			maps.Copy(secret.Labels, template.Labels)
		}
		secrets = append(secrets, secret)
	}
	return secrets
}

func neverPropagated(object client.Object) bool {
	key := cluster.KeyOf(object)
	namespace := key.Namespace
	if key.Kind == cluster.Namespace {
		namespace = key.Name
	}
	return names.IsReservedNamespace(namespace) || strings.HasPrefix(namespace, "kube-") ||
		strings.HasSuffix(key.Kind.GroupVersionKind().Group, ".karmada.io")
}

func isSyncedNamespace(object client.Object) bool {
	_, isNamespace := object.(*corev1.Namespace)
	skipped := strings.EqualFold(object.GetLabels()[policyv1alpha1.NamespaceSkipAutoPropagationLabel], "true")
	return isNamespace && !skipped && object.GetName() != metav1.NamespaceDefault
}

// HasPolicies reports whether there is any propagation policy.
func (f *Fleet) HasPolicies() bool { return len(f.placements) > 0 }

// Unregistered names the members that policies name and no Cluster object describes.
func (f *Fleet) Unregistered() (names []string) {
	for _, m := range f.members {
		if !m.registered {
			names = append(names, m.Name)
		}
	}
	return names
}

// Groups gives the known members, and then an unnamed one that gets whatever no known member is sure to get.
func (f *Fleet) Groups() (groups []Group) {
	at := map[string]int{}
	placed := sets.New[cluster.Key]()
	for _, m := range f.members {
		treatment := f.treatment(m)
		if _, found := at[treatment]; !found {
			at[treatment], groups = len(groups), append(groups, f.deliver(m, m.placement))
			maps.Copy(placed, groups[len(groups)-1].Sure)
		}
		groups[at[treatment]].Members = append(groups[at[treatment]].Members, m.Name)
	}
	rest := f.deliver(unregistered(""), func(policyv1alpha1.Placement) likelihood { return surely })
	rest.Sure = rest.Sure.Difference(placed)
	return append(groups, rest)
}

// treatment is equal for members that every policy treats alike.
func (f *Fleet) treatment(m member) string {
	var answers []likelihood
	for _, p := range f.placements {
		answers = append(answers, m.placement(p.spec.Placement))
	}
	for _, rule := range f.overrides.rules() {
		answers = append(answers, m.matches(rule.TargetCluster))
	}
	return fmt.Sprint(answers)
}

func (f *Fleet) deliver(m member, placement func(policyv1alpha1.Placement) likelihood) Group {
	g := Group{Store: &cluster.Store{}, Sure: sets.New[cluster.Key]()}
	for _, c := range f.claims {
		arrives := surely
		if c.by != nil {
			arrives = placement(c.by.spec.Placement)
		}
		if arrives == never {
			continue
		}
		object, notes := f.overrides.apply(c.object, m)
		g.Store.Add(asDelivered(object))
		g.Notes = append(g.Notes, notes...)
		if arrives == surely {
			g.Sure.Insert(cluster.KeyOf(object))
		}
	}
	return g
}

// asDelivered copies an object as Karmada does: it adds the Work's name, and drops the control plane's own fields.
func asDelivered(template client.Object) client.Object {
	key := cluster.KeyOf(template)
	object := template.DeepCopyObject().(client.Object)
	object.SetOwnerReferences(nil)
	object.SetManagedFields(nil)
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), map[string]string{
		workv1alpha2.WorkNameAnnotation: names.GenerateWorkName(string(key.Kind), key.Name, key.Namespace),
	}))
	if status := reflect.ValueOf(object).Elem().FieldByName("Status"); status.IsValid() {
		status.SetZero()
	}
	return object
}
