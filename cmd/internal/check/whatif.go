package check

import (
	"cmp"
	"context"
	"maps"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/tree"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// whatIf reports the live cluster's own Certificates whose verdict changes once the files are applied.
func (c *checker) whatIf(ctx context.Context) (r report, err error) {
	r.Notes = c.live.notes
	none := &tree.Root{}
	before, after := c.newSite(none, tree.Surroundings{}), c.newSite(none, c.tree.Around(none))
	if c.fromControlPlane || len(after.declared) == 0 {
		return r, nil
	}
	before.store.Add(c.live.Objects()...)
	var subjects []engine.Subject
	for _, cert := range cluster.All[*cmapi.Certificate](after.store) {
		subjects = append(subjects, engine.Subject{Certificate: cert})
	}
	was, err := before.evaluateAll(ctx, subjects)
	if err != nil {
		return r, err
	}
	is, err := after.evaluateAll(ctx, subjects)
	if err != nil {
		return r, err
	}
	for i, changed := range is {
		byTopology := verdictOf(changed.Topology) != verdictOf(was[i].Topology)
		if byTopology || verdictOf(changed.Preflight) != verdictOf(was[i].Preflight) {
			changed.Was, changed.object = was[i].verdict(), after.causeOf(changed.reads, byTopology)
			r.Results = append(r.Results, changed)
		}
	}
	if len(subjects) > 0 {
		after.note("%s has %s that the files do not, and they change the verdict of %d",
			c.context.name, finding.Count(len(subjects), "Certificate"), len(r.Results))
	}
	r.Notes = append(r.Notes, *after.notes...)
	return r, nil
}

// verdictOf counts a check that has nothing to do as passed.
func verdictOf(decision *engine.Decision) finding.Verdict {
	if decision == nil || decision.Verdict == finding.NotApplicable {
		return finding.Pass
	}
	return decision.Verdict
}

// causeOf returns the object in the files that most likely changed a verdict. The checks read the issuer,
// which decides what DNS must say, and then its solver's Gateway. Failing those, it is the policy.
func (s *site) causeOf(reads []cluster.Key, byTopology bool) *tree.Object {
	reads = slices.DeleteFunc(reads, func(key cluster.Key) bool { return key.Kind == cluster.Namespace })
	if byTopology {
		slices.Reverse(reads)
	}
	all := slices.SortedFunc(maps.Keys(s.declared), cluster.CompareKeys)
	policies := slices.DeleteFunc(slices.Clone(all), func(key cluster.Key) bool { return key.Kind != cluster.ConfigMap })
	var cause *tree.Object
	for _, key := range slices.Concat(reads, policies, all[:1]) {
		cause = cmp.Or(cause, s.declared[key])
	}
	return cause
}
