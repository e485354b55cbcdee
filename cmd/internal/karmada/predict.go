package karmada

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	"github.com/karmada-io/karmada/pkg/util/names"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

// A Prediction says what the members will get of a control plane's objects.
type Prediction struct {
	// Groups has the known members, and then an unnamed one that gets whatever no known member is sure to get.
	Groups []Group
	// Unregistered names the members that policies name and no Cluster object describes.
	Unregistered []string
	// Notes name the selectors and overrides that do not work.
	Notes []string
}

// A Group is members that get the same objects.
type Group struct {
	Members []string
	// Store has all that the members get or may get, so that nothing is wrongly missing.
	Store *cluster.Store
	// Sure has what they are certain to get, and Failed what an override's failure keeps from them.
	Sure, Failed sets.Set[cluster.Key]
}

// A claim is an object and the policy that propagates it, which is nil for a Namespace that goes everywhere.
type claim struct {
	object client.Object
	by     *policy
}

// Predict works out where the objects go. unrendered reports whether a value holds a placeholder.
func (cp *ControlPlane) Predict(objects []client.Object, unrendered func(any) bool) *Prediction {
	p := &Prediction{Notes: cp.oldVersionNotes()}
	claims, members := cp.claims(objects), cp.Members()
	if len(members) == 0 {
		members = cp.namedMembers()
		p.Unregistered = members
	}
	groupOf, settled := map[string]int{}, sets.New[cluster.Key]()
	for _, name := range members {
		m := cp.member(name)
		m.unrendered = unrendered
		treatment := cp.treatment(m)
		if _, found := groupOf[treatment]; !found {
			g := cp.deliver(p, claims, m, m.reachedBy)
			groupOf[treatment], p.Groups = len(p.Groups), append(p.Groups, g)
			maps.Copy(settled, g.Sure)
			maps.Copy(settled, g.Failed)
		}
		g := &p.Groups[groupOf[treatment]]
		g.Members = append(g.Members, name)
	}
	other := cp.member("")
	other.unrendered = unrendered
	rest := cp.deliver(p, claims, other, func(*policy) likelihood { return surely })
	rest.Sure = rest.Sure.Difference(settled)
	p.Groups = append(p.Groups, rest)
	return p
}

// claims also covers the Secrets of the Certificates that stay on the control plane.
func (cp *ControlPlane) claims(objects []client.Object) (claims []claim) {
	objects = slices.Clip(objects)
	for _, object := range objects {
		if cert, ok := object.(*cmapi.Certificate); ok && cp.claimant(cert) == nil {
			objects = append(objects, secretOf(cert))
		}
	}
	for _, object := range objects {
		key := cluster.KeyOf(object)
		namespace := key.Namespace
		if key.Kind == cluster.Namespace {
			namespace = key.Name
		}
		if names.IsReservedNamespace(namespace) || strings.HasPrefix(namespace, "kube-") ||
			strings.HasSuffix(key.Kind.GroupVersionKind().Group, ".karmada.io") {
			continue
		}
		optedOut := strings.EqualFold(object.GetLabels()[policyv1alpha1.NamespaceSkipAutoPropagationLabel], "true")
		if key.Kind == cluster.Namespace && !optedOut && key.Name != metav1.NamespaceDefault {
			claims = append(claims, claim{object: object})
			continue
		}
		if by := cp.claimant(object); by != nil {
			claims = append(claims, claim{object, by})
		}
		for _, by := range cp.dependents(key) {
			claims = append(claims, claim{object, by})
		}
	}
	return claims
}

// dependents returns the policies that send a Secret after an Ingress that serves it.
func (cp *ControlPlane) dependents(secret cluster.Key) (senders []*policy) {
	for _, ingress := range cp.ingresses[secret] {
		if p := cp.claimant(ingress); p != nil && p.spec.PropagateDeps && !slices.Contains(senders, p) {
			senders = append(senders, p)
		}
	}
	return senders
}

func (cp *ControlPlane) namedMembers() []string {
	named := sets.New[string]()
	add := func(affinity *policyv1alpha1.ClusterAffinity) {
		if affinity != nil {
			named.Insert(affinity.ClusterNames...).Insert(affinity.ExcludeClusters...)
		}
	}
	for _, p := range cp.propagations.all {
		add(p.spec.Placement.ClusterAffinity)
		for _, group := range p.spec.Placement.ClusterAffinities {
			add(&group.ClusterAffinity)
		}
	}
	for _, p := range cp.overrides.all {
		for _, rule := range p.rules {
			add(rule.TargetCluster)
		}
	}
	return sets.List(named)
}

// reachedBy returns maybe for a suspension or a taint, since the member keeps what it got before.
func (m member) reachedBy(p *policy) likelihood {
	placed := m.placedBy(&p.spec.Placement)
	if m.blockedFrom(p) != nil {
		return min(placed, maybe)
	}
	return placed
}

// treatment is equal for members that every policy treats alike.
func (cp *ControlPlane) treatment(m member) string {
	var answers []likelihood
	for _, p := range cp.propagations.all {
		answers = append(answers, m.reachedBy(p))
	}
	for _, p := range cp.overrides.all {
		for _, rule := range p.rules {
			answers = append(answers, m.matches(rule.TargetCluster))
		}
	}
	return fmt.Sprint(answers)
}

func (cp *ControlPlane) deliver(p *Prediction, claims []claim, m member, reachedBy func(*policy) likelihood) Group {
	g := Group{Store: &cluster.Store{}, Sure: sets.New[cluster.Key](), Failed: sets.New[cluster.Key]()}
	for _, c := range claims {
		key, arrives := cluster.KeyOf(c.object), surely
		if c.by != nil {
			arrives = reachedBy(c.by)
		}
		if arrives == never {
			continue
		}
		object, steps := cp.override(c.object, m)
		for _, s := range steps {
			switch {
			case key.Kind == cluster.Secret: // its data is not read, so a patch of that cannot be tried
			case s.err != nil && s.applies == surely:
				p.note("%s fails on %s, so Karmada does not send or update it: %v", s.policy, key, s.err)
				g.Failed.Insert(key)
			case s.err != nil:
				p.note("%s fails on %s, for any member that it targets: %v", s.policy, key, s.err)
			case len(s.overriders.FieldOverrider) > 0:
				p.note("The fieldOverrider of %s was not applied to %s", s.policy, key)
			}
		}
		if g.Failed.Has(key) {
			continue
		}
		g.Store.Add(asDelivered(object))
		if arrives == surely {
			g.Sure.Insert(key)
		}
	}
	return g
}

func (p *Prediction) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// asDelivered copies an object as Karmada does: it adds the Work's name, and drops the control plane's own fields.
func asDelivered(template client.Object) client.Object {
	object := template.DeepCopyObject().(client.Object)
	object.SetOwnerReferences(nil)
	object.SetManagedFields(nil)
	object.SetAnnotations(labels.Merge(object.GetAnnotations(),
		labels.Set{workv1alpha2.WorkNameAnnotation: workName(cluster.KeyOf(template))}))
	if status := reflect.ValueOf(object).Elem().FieldByName("Status"); status.IsValid() {
		status.SetZero()
	}
	return object
}

// oldVersionNotes names the policies that select a kind only at a version that Karmada does not watch.
func (cp *ControlPlane) oldVersionNotes() (notes []string) {
	for _, p := range slices.Concat(cp.propagations.all, cp.overrides.all) {
		for _, selector := range p.selectors {
			versions := cluster.Kind(selector.Kind).APIVersions()
			isCurrent := func(other policyv1alpha1.ResourceSelector) bool {
				return other.Kind == selector.Kind && other.APIVersion == versions[0]
			}
			if slices.Contains(versions, selector.APIVersion) && !slices.ContainsFunc(p.selectors, isCurrent) {
				notes = append(notes, fmt.Sprintf("%s selects no %s: Karmada matches them as %s, not %s",
					p, selector.Kind, versions[0], selector.APIVersion))
			}
		}
	}
	slices.Sort(notes)
	return notes
}

// HasPolicies reports whether there is any propagation policy.
func (cp *ControlPlane) HasPolicies() bool { return len(cp.propagations.all) > 0 }

// Claimant names the policy that propagates an object, or returns "".
func (cp *ControlPlane) Claimant(object client.Object) string {
	if p := cp.claimant(object); p != nil {
		return p.String()
	}
	return ""
}

// Selectors returns every propagation policy's selectors for a kind, with the namespace that Karmada would default.
func (cp *ControlPlane) Selectors(kind cluster.Kind) (selectors []policyv1alpha1.ResourceSelector) {
	for _, p := range cp.propagations.all {
		for _, selector := range p.selectors {
			if selector.Kind == string(kind) {
				selector.Namespace = cmp.Or(selector.Namespace, p.GetNamespace())
				selectors = append(selectors, selector)
			}
		}
	}
	return selectors
}
