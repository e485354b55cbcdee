package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/tree"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/resolver"
)

const (
	// rootsAtOnce lets the waits for DNS overlap.
	rootsAtOnce = 16
	// maxCombinations bounds the evaluations of one Certificate.
	maxCombinations = 1000
)

// A checker is one run of the command.
type checker struct {
	*options
	tree *tree.Tree
	// live is nil without --context.
	live *live
	// engine has no policy, since each site has its own.
	engine engine.Engine
}

func (o *options) check(ctx context.Context, role policy.Role) (report, error) {
	t, err := tree.Read(o.reader, o.paths, o.exclude)
	if err != nil {
		return report{}, err
	}
	c := &checker{options: o, tree: t}
	c.engine = engine.Engine{Role: role, Resolver: resolver.New(resolver.Options{}), Now: time.Now()}
	defer c.engine.Resolver.Close()
	var changes report
	if o.context.name != "" {
		if err := c.connect(ctx); err != nil {
			return report{}, err
		}
		if changes, err = c.whatIf(ctx); err != nil {
			return report{}, err
		}
	}
	parts, failures := make([]report, len(t.Roots)), make([]error, len(t.Roots))
	var group errgroup.Group
	group.SetLimit(rootsAtOnce)
	for i, root := range t.Roots {
		group.Go(func() error {
			parts[i], failures[i] = c.checkRoot(ctx, root)
			return nil
		})
	}
	_ = group.Wait() // the errors are in failures, so that the same one is always first
	return c.combine(append(parts, changes, report{Results: c.checkRequests()})), cmp.Or(failures...)
}

// combine makes one report of several, and gives each result its root and its line.
func (c *checker) combine(parts []report) report {
	listed := math.MaxInt
	if c.output.String() == cli.Text {
		listed = partsPrinted
	}
	all := report{Results: []result{}, tree: c.tree}
	for _, part := range parts {
		all.Results, all.Notes = append(all.Results, part.Results...), append(all.Notes, part.Notes...)
	}
	all.Notes = distinct(append(all.Notes, c.tree.Notes(listed)...))
	for i, r := range all.Results {
		all.Results[i].Root, all.Results[i].Source = r.object.Root.Name, r.object.Source
		if r.verdict().WorseThan(finding.Unknown) {
			all.Results[i].Source = all.locate(r, slices.MaxFunc(r.problems(), byVerdict))
		}
	}
	return all
}

func (c *checker) checkRoot(ctx context.Context, root *tree.Root) (r report, err error) {
	if !slices.ContainsFunc(root.Objects, mayAsk) {
		return r, nil
	}
	whole := c.newSite(root, c.tree.Around(root))
	sites := []*site{whole}
	if c.fromControlPlane {
		sites = whole.memberSites()
	} else if c.engine.Role == policy.Member {
		whole.suggestControlPlane()
	}
	for _, s := range sites {
		results, err := s.evaluateAll(ctx, s.subjects())
		if err != nil {
			return r, err
		}
		r.Results = append(r.Results, onePerName(results)...)
	}
	if c.fromControlPlane {
		r.Results = whole.worstOfMembers(r.Results)
	}
	return report{Results: append(r.Results, whole.mistakenAnnotations()...), Notes: *whole.notes}, nil
}

// mayAsk is also true of a policy, which is an error if it is invalid.
func mayAsk(o *tree.Object) bool {
	kind := cluster.KeyOf(o.Object).Kind
	return kind == cluster.Certificate || kind.IsOwner() || kind == cluster.ConfigMap
}

func (s *site) evaluateAll(ctx context.Context, subjects []engine.Subject) (_ []result, err error) {
	e := s.engine
	if e.Policy, err = s.mergedPolicy(); err != nil {
		return nil, err
	}
	return fleet.Each(ctx, subjects, func(subject engine.Subject) result { return s.evaluate(ctx, e, subject) })
}

// A choice has the version of each object that the tree has several of. For the others, the store has the first.
type choice map[cluster.Key]*tree.Object

// evaluate returns the mildest result of all the choices, so that a fault is reported only if each has it.
func (s *site) evaluate(ctx context.Context, e engine.Engine, subject engine.Subject) (mildest result) {
	e = e.Enforcing()
	choices := []choice{{}}
	for i := 0; i < len(choices); i++ {
		ev := evaluation{site: s, subject: subject, chosen: choices[i]}
		if i == maxCombinations {
			ev.open = fmt.Sprintf("which of over %d combinations of issuers and Gateways the cluster has", maxCombinations)
		}
		r := ev.run(ctx, e)
		if i == 0 || mildest.verdict().WorseThan(r.verdict()) {
			mildest = r
		}
		if !mildest.verdict().WorseThan(finding.Unknown) || i == maxCombinations {
			break
		}
		for _, key := range r.reads {
			candidates := s.around.Candidates[key]
			if len(candidates) < 2 || ev.chosen[key] != nil || s.store.Get(key) == nil {
				continue
			}
			for _, other := range candidates[1:] {
				if ev.chosen[key] = other; len(choices) <= maxCombinations {
					choices = append(choices, maps.Clone(ev.chosen))
				}
			}
			ev.chosen[key] = candidates[0]
		}
	}
	if s.root.Objects != nil {
		mildest.reads = nil // only whatIf needs them
	}
	return mildest
}

// An evaluation is one run of the engine.
type evaluation struct {
	*site
	subject engine.Subject
	chosen  choice
	view    *cluster.View
	report  engine.Report
	// open names something unknown that any fault may depend on.
	open string
}

func (ev *evaluation) run(ctx context.Context, e engine.Engine) result {
	var objects []client.Object
	for _, o := range ev.chosen {
		objects = append(objects, o.Object)
	}
	ev.view = ev.newView(ctx).Assuming(objects...)
	ev.report = e.Evaluate(ctx, ev.subject, ev.view)
	r := result{
		Result: ev.report.Result(), object: ev.declared[origin(ev.subject)],
		issuer: ev.subject.Certificate.Spec.IssuerRef.Name, reads: ev.view.Reads(),
	}
	r.Result = ev.revised(r.Result)
	if ev.delivery != nil {
		r.Members, r.withheld = ev.delivery.Members, ev.withheld(r.reads)
	}
	return r
}

// entry returns the files' version of an object, or nil.
func (ev *evaluation) entry(key cluster.Key) *tree.Object {
	return cmp.Or(ev.chosen[key], ev.declared[key])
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
			first.Topology, first.object = r.Topology, r.object
		}
	}
	return kept
}

func byName(a, b result) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// distinct keeps the first of equal notes. It never returns nil, so that JSON has a list.
func distinct(notes []string) []string {
	kept, seen := []string{}, map[string]bool{}
	for _, note := range notes {
		if !seen[note] {
			kept, seen[note] = append(kept, note), true
		}
	}
	return kept
}
