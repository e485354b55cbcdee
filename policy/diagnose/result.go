package diagnose

import (
	"context"
	"slices"

	"github.com/certfence/certfence/policy/cluster"
)

// A Result is all that is kept of a cluster's pass until the whole fleet has been read.
type Result struct {
	Problems []*Problem
	// Underway names the Certificates that are not Ready, and have no problem yet.
	Underway []cluster.Key

	// waiting has the drafts of each case that needs the fleet's edge.
	waiting [][]draft
	edge    EdgeEvidence
	orders  []acmeOrder
}

// Result finishes the pass over the cluster's cases: it runs the rules about its listeners and about the whole.
func (p *Pass) Result(cases []*Case) *Result {
	r := &Result{Problems: p.ClusterProblems(cases), edge: p.EdgeEvidence()}
	for _, c := range cases {
		drafts := p.drafts(c)
		if slices.ContainsFunc(drafts, func(d draft) bool { return d.diagnosis.uncompared != nil }) {
			r.waiting = append(r.waiting, drafts)
		} else {
			r.add(drafts)
		}
		if order, found := p.acmeOrderOf(c); found {
			r.orders = append(r.orders, order)
		}
	}
	r.Problems = append(r.Problems, present(each(p.ctx, p.Listeners(cases), (*Listener).Problem))...)
	return r
}

// Problems returns those of one case, as far as they can be told without inferring an edge.
func (p *Pass) Problems(c *Case) []*Problem { return problemsOf(p.drafts(c)) }

// problemsOf returns one for each stuck Challenge, or else one for the Certificate, or none.
func problemsOf(drafts []draft) (problems []*Problem) {
	for _, d := range drafts {
		if d.Symptom == StuckChallenge || len(problems) == 0 {
			if problem := d.because(d.diagnosis.Faults()...); problem != nil {
				problems = append(problems, problem)
			}
		}
	}
	return problems
}

func (r *Result) add(drafts []draft) {
	problems := problemsOf(drafts)
	r.Problems = append(r.Problems, problems...)
	if whole := drafts[len(drafts)-1]; len(problems) == 0 && whole.Symptom == NotReady {
		r.Underway = append(r.Underway, whole.Object)
	}
}

// Conclude completes each cluster's Result against the edge that it infers,
// and returns that edge with the problems that no one cluster shows.
func Conclude(ctx context.Context, results []*Result) (edge Edge, problems []*Problem) {
	var evidence []EdgeEvidence
	for _, r := range results {
		evidence = append(evidence, r.edge)
	}
	edge = InferEdge(evidence)
	for _, r := range results {
		each(ctx, r.waiting, func(drafts []draft) struct{} {
			for i := range drafts {
				drafts[i].diagnosis, _ = edge.Recheck(ctx, drafts[i].diagnosis)
			}
			return struct{}{}
		})
		for _, drafts := range r.waiting {
			r.add(drafts)
		}
		r.waiting = nil
	}
	for _, r := range rules {
		if r.fleet != nil {
			problems = append(problems, r.fleet(results)...)
		}
	}
	return edge, problems
}

func present[T any](items []*T) []*T {
	return slices.DeleteFunc(items, func(item *T) bool { return item == nil })
}
