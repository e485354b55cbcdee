package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/cmd/internal/tree"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
)

// A site is one cluster to evaluate: a root with what it takes from elsewhere, or what some members get of that.
type site struct {
	*checker
	root   *tree.Root
	around tree.Surroundings
	// store has the whole cluster. asking leaves out other roots' Gateways and Ingresses,
	// which may never meet this root's, and so cannot compete with them for a Secret.
	store, asking *cluster.Store
	// declared are the objects that come from the files, and templated those with a placeholder, by kind.
	declared  map[cluster.Key]*tree.Object
	templated map[cluster.Kind][]*tree.Object
	// delivery is nil unless the files are a control plane's.
	delivery *delivery
	notes    *[]string
}

func (c *checker) newSite(root *tree.Root, around tree.Surroundings) *site {
	s := &site{
		checker: c, root: root, around: around, store: &cluster.Store{}, asking: &cluster.Store{},
		declared: map[cluster.Key]*tree.Object{}, templated: map[cluster.Kind][]*tree.Object{}, notes: new([]string),
	}
	if c.live != nil {
		s.store.Add(c.live.staying...)
		s.asking.Add(c.live.staying...)
	}
	add := func(versions ...*tree.Object) {
		key := cluster.KeyOf(versions[0].Object)
		s.declared[key] = versions[0]
		s.store.Add(versions[0].Object)
		for _, o := range versions {
			if o.Templated {
				s.templated[key.Kind] = append(s.templated[key.Kind], o)
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(around.Candidates), cluster.CompareKeys) {
		// Of several versions of a policy, the wrong one could cause a fault.
		if versions := around.Candidates[key]; key.Kind != cluster.ConfigMap || len(versions) == 1 {
			add(versions...)
		}
	}
	for _, o := range root.Objects {
		add(o)
		s.asking.Add(o.Object)
	}
	// A ListenerSet asks for nothing without its Gateway.
	for _, set := range s.asking.Objects(cluster.ListenerSet) {
		host := certmanager.FindOwner(s.store.View(), certmanager.ListenerSetKind, set.GetNamespace(), set.GetName())
		if host.Gateway != nil {
			s.asking.Add(host.Gateway)
		}
	}
	return s
}

func (s *site) note(format string, args ...any) {
	*s.notes = append(*s.notes, fmt.Sprintf(format, args...))
}

func (s *site) owns(key cluster.Key) bool {
	return s.declared[key] != nil && s.declared[key].Root == s.root
}

// mergedPolicy leaves out the ConfigMaps that cannot be read until they are rendered.
func (s *site) mergedPolicy() (*policy.Policy, error) {
	var usable []*corev1.ConfigMap
	for _, configMap := range cluster.All[*corev1.ConfigMap](s.store) {
		_, err := s.policy.For([]*corev1.ConfigMap{configMap})
		switch entry := s.declared[cluster.KeyOf(configMap)]; {
		case err == nil || entry == nil:
			usable = append(usable, configMap)
		case entry.Templated || entry.Unapplied != "":
			s.note("%s: left this policy out, since it is not valid until it is rendered; "+
				"render it, or give --policy: %v", entry.Source, err)
		default:
			return nil, fmt.Errorf("%s: %w", entry.Source, err)
		}
	}
	merged, err := s.policy.For(usable)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(s.context.name, manifest.Describe(s.paths...)), err)
	}
	return merged, nil
}

// subjects are the Certificates that the root asks for here.
func (s *site) subjects() []engine.Subject {
	subjects := slices.DeleteFunc(engine.Subjects(s.asking), func(subject engine.Subject) bool {
		key := origin(subject)
		return !s.owns(key) || (s.delivery != nil && !s.delivery.Sure.Has(key))
	})
	for _, subject := range subjects {
		if s.live != nil && s.delivery == nil && subject.Stage == certmanager.Predicted {
			if old, found := s.live.Store.Get(cluster.KeyOf(subject.Certificate)).(*cmapi.Certificate); found {
				keepStatus(old, subject.Certificate)
			}
		}
	}
	return subjects
}

// origin names the object that asks for the subject: the Certificate itself, or its owner.
func origin(subject engine.Subject) cluster.Key {
	if subject.Stage == certmanager.Predicted {
		return ownerKey(subject.Certificate)
	}
	return cluster.KeyOf(subject.Certificate)
}

// ownerKey names the Gateway, ListenerSet or Ingress that controls a Certificate. It is zero if none does.
func ownerKey(cert *cmapi.Certificate) cluster.Key {
	if ref := certmanager.ControllerRef(cert); ref != nil {
		return cluster.Key{Kind: cluster.Kind(ref.Kind), Namespace: cert.Namespace, Name: ref.Name}
	}
	return cluster.Key{}
}

// newView takes the store to be the whole cluster, but for what a live cluster's lists do not cover, such as Secrets.
func (s *site) newView(ctx context.Context) *cluster.View {
	if s.live == nil || s.delivery != nil {
		return s.store.View()
	}
	return s.store.ViewWith(func(key cluster.Key) (client.Object, error) {
		object := s.store.Get(key)
		if key.Kind == cluster.Certificate || (object != nil && key.Kind != cluster.Secret) {
			return object, nil
		}
		found, err := s.live.Get(ctx, key)
		if found != nil || object != nil {
			return cmp.Or(found, object), nil
		}
		return nil, err
	})
}
