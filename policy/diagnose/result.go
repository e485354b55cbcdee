package diagnose

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// A Result is all that is kept of a cluster's pass until the whole fleet has been read.
type Result struct {
	Problems []*Problem
	// Underway names the Certificates that are not Ready, and have no problem yet.
	Underway []cluster.Key

	// waiting has the report of each case that needs the fleet's edge.
	waiting []report
	// behind has when each copy expires that is older than the control plane's Secret.
	behind       map[types.NamespacedName]time.Time
	controlPlane bool
	edge         EdgeEvidence
	orders       []acmeOrder
}

// Result finishes the pass over the cluster's cases: it runs the rules about its Secrets, its listeners and the whole.
func (p *Pass) Result(cases []*Case) *Result {
	r := &Result{
		Problems: p.ClusterProblems(cases), edge: p.EdgeEvidence(), controlPlane: p.isControlPlane(),
		behind: map[types.NamespacedName]time.Time{},
	}
	for i, report := range each(p.ctx, cases, p.report) {
		if slices.ContainsFunc(report.drafts, func(d draft) bool { return d.diagnosis.uncompared != nil }) {
			r.waiting = append(r.waiting, report)
		} else if len(report.drafts) > 0 { // unless the context has ended
			r.add(report)
		}
		if order, found := p.acmeOrderOf(cases[i]); found {
			r.orders = append(r.orders, order)
		}
	}
	secrets := p.OtherSecrets()
	for _, s := range secrets {
		if s.Copier.Name == certmanager.Karmada && s.Leaf != nil && s.Behind() {
			r.behind[s.Name] = *s.NotAfter()
		}
	}
	r.Problems = slices.Concat(r.Problems, present(each(p.ctx, secrets, (*Secret).Problem)),
		onceForEachSecret(present(each(p.ctx, p.Listeners(cases), (*Listener).Problem))))
	return r
}

// onceForEachSecret merges the problems of listeners that come from the Secret that they share.
func onceForEachSecret(problems []*Problem) []*Problem {
	type fault struct {
		secret  types.NamespacedName
		reason  finding.Reason
		verdict finding.Verdict
	}
	first := map[fault]*Problem{}
	return slices.DeleteFunc(problems, func(p *Problem) bool {
		key := fault{p.Secret, p.Reason, p.Verdict}
		if p.Secret.Name == "" || p.TenantActs() || p.Reason == finding.NameNotCovered {
			return false
		}
		if first[key] == nil {
			first[key], p.Hostnames = p, slices.Clone(p.Hostnames)
			return false
		}
		first[key].Hostnames = append(first[key].Hostnames, p.Hostnames...)
		return true
	})
}

// Problems returns those of one case, as far as they can be told without inferring an edge.
func (p *Pass) Problems(c *Case) []*Problem { return p.report(c).problems() }

func (r *Result) add(report report) {
	problems := report.problems()
	r.Problems = append(r.Problems, problems...)
	if whole := report.drafts[len(report.drafts)-1]; len(problems) == 0 && whole.Symptom == NotReady {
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
		each(ctx, r.waiting, func(report report) struct{} {
			for i, d := range report.drafts {
				report.drafts[i].diagnosis, _ = edge.Recheck(ctx, d.diagnosis)
			}
			return struct{}{}
		})
		for _, report := range r.waiting {
			r.add(report)
		}
		r.waiting = nil
		if r.controlPlane {
			r.dateByCopies(results)
		}
	}
	for _, r := range rules {
		if r.fleet != nil {
			problems = append(problems, r.fleet(results)...)
		}
	}
	return edge, problems
}

// dateByCopies gives the control plane's problems the expiry of the oldest copy that a member serves.
func (r *Result) dateByCopies(members []*Result) {
	for _, p := range r.Problems {
		for _, member := range members {
			if notAfter, found := member.behind[p.Secret]; found && p.NotAfter != nil && notAfter.Before(*p.NotAfter) {
				p.NotAfter = &notAfter
			}
		}
	}
}

func present[T any](items []*T) []*T {
	return slices.DeleteFunc(items, func(item *T) bool { return item == nil })
}
