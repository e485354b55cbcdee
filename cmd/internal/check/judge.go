package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/resolver"
)

// A site is one cluster to judge: the input as it is, or what some members get of it.
type site struct {
	*input
	store *cluster.Store
	// delivery is nil unless the input is a control plane's.
	delivery *delivery
}

func (o *options) judge(ctx context.Context, role policy.Role, in *input) (report, error) {
	whole := &cluster.Store{}
	whole.Add(in.objects...)
	sites := []site{{input: in, store: whole}}
	if o.fromControlPlane {
		sites = memberSites(in, whole)
	} else if role == policy.Member {
		suggestControlPlane(in)
	}

	e := engine.Engine{Role: role, Resolver: resolver.New(resolver.Options{}), Now: time.Now()}
	defer e.Resolver.Close()
	results := []result{}
	for _, s := range sites {
		var err error
		e.Policy, err = o.policyOf(s)
		if err != nil {
			return report{}, err
		}
		judgeOne := func(subject engine.Subject) result { return s.judge(ctx, e, subject) }
		judged, err := fleet.Each(ctx, s.subjects(), judgeOne)
		if err != nil {
			return report{}, err
		}
		results = append(results, onePerName(judged)...)
	}
	if o.fromControlPlane {
		results = worstOfMembers(in, results)
	}
	return report{Results: results, Notes: distinct(in.notes)}, nil
}

// policyOf gives a site's policy, without the ConfigMaps that cannot be read until they are rendered.
func (o *options) policyOf(s site) (*policy.Policy, error) {
	var usable []*corev1.ConfigMap
	for _, configMap := range cluster.All[*corev1.ConfigMap](s.store) {
		_, err := o.policy.For([]*corev1.ConfigMap{configMap})
		entry := s.declared[cluster.KeyOf(configMap)]
		switch {
		case err == nil || entry == nil:
			usable = append(usable, configMap)
		case manifest.Placeholder(err.Error()) != "":
			s.note("%s: judged without this policy, since a placeholder in it is not filled in; "+
				"render it, or give --policy: %v", entry.Source, err)
		default:
			return nil, fmt.Errorf("%s: %w", entry.Source, err)
		}
	}
	merged, err := o.policy.For(usable)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(o.context.name, manifest.Describe(o.paths...)), err)
	}
	return merged, nil
}

// origin names the object that asks for the subject: the Certificate itself, or its owner.
func origin(subject engine.Subject) cluster.Key {
	if subject.Stage == attempt.Predicted {
		return ownerKey(subject.Certificate)
	}
	return cluster.KeyOf(subject.Certificate)
}

// subjects are the Certificates that the files ask for here.
func (s site) subjects() []engine.Subject {
	subjects := slices.DeleteFunc(engine.Subjects(s.store), func(subject engine.Subject) bool {
		key := origin(subject)
		return s.declared[key] == nil || (s.delivery != nil && !s.delivery.Sure.Has(key))
	})
	for i, subject := range subjects {
		subjects[i].AssumeEnforce = true
		if old := s.rewritten[cluster.KeyOf(subject.Certificate)]; old != nil && s.delivery == nil {
			keepStatus(old, subject.Certificate)
		}
	}
	return subjects
}

func (s site) judge(ctx context.Context, e engine.Engine, subject engine.Subject) result {
	view := s.view(ctx)
	found := e.Evaluate(ctx, subject, view)
	r := result{Result: found.Result(), Source: s.declared[origin(subject)].Source}
	if len(s.templated) > 0 {
		rendering{site: s, subject: subject, report: found, view: view}.revise(&r.Result)
	}
	if s.delivery != nil {
		r.Members, r.withheld = s.delivery.Members, s.withheld(view.Reads())
	}
	return r
}

// view treats the store as the whole cluster, except that it also reads Secrets from a live cluster.
func (s site) view(ctx context.Context) *cluster.View {
	if s.live == nil || s.delivery != nil {
		return s.store.View()
	}
	return s.store.ViewWith(func(key cluster.Key) (client.Object, error) {
		object := s.store.Get(key)
		switch {
		case key.Kind == cluster.Secret:
			secret, err := s.live.Secret(ctx, types.NamespacedName{Namespace: key.Namespace, Name: key.Name})
			if secret != nil || object != nil {
				return cmp.Or(secret, object), nil
			}
			return nil, err
		case object == nil && slices.Contains(s.unlisted, key.Kind):
			return nil, errors.New("its kind cannot be listed")
		default:
			return object, nil
		}
	})
}

// onePerName folds in the results of owners that are refused a Certificate because another has its name.
func onePerName(results []result) []result {
	kept := results[:0]
	for _, r := range results {
		if len(kept) == 0 || byName(kept[len(kept)-1], r) != 0 {
			kept = append(kept, r)
			continue
		}
		first := &kept[len(kept)-1]
		if r.Topology != nil && (first.Topology == nil || r.Topology.Verdict.WorseThan(first.Topology.Verdict)) {
			first.Topology, first.Source = r.Topology, r.Source
		}
	}
	return kept
}

func byName(a, b result) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// distinct keeps the first of equal notes. It never gives nil, so that JSON has a list.
func distinct(notes []string) []string {
	kept, seen := []string{}, map[string]bool{}
	for _, note := range notes {
		if !seen[note] {
			kept, seen[note] = append(kept, note), true
		}
	}
	return kept
}
