package check

import (
	"cmp"
	"path"
	"slices"

	"github.com/certfence/certfence/cmd/internal/tree"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// revised returns the result as far as files can show it. The engine takes them for a whole, rendered cluster, so
// a finding that depends on what was not rendered gives way to Unrendered, and so does any action that rested on it.
func (ev *evaluation) revised(result engine.Result) engine.Result {
	for _, key := range ev.view.Reads() {
		if entry := ev.entry(key); entry != nil {
			ev.open = cmp.Or(ev.open, entry.Unapplied)
		}
	}
	result.Topology = ev.revisedDecision(result.Topology, policy.TopologyCheck)
	result.Preflight = ev.revisedDecision(result.Preflight, policy.PreflightCheck)
	var actions []policy.Action
	for _, decision := range []*engine.Decision{result.Preflight, result.Topology} {
		if decision != nil && decision.Action != policy.Allow {
			actions = append(actions, decision.Action)
		}
	}
	if !slices.Contains(actions, result.Action) {
		result.Action = cmp.Or(append(actions, policy.Allow)...)
	}
	return result
}

func (ev *evaluation) revisedDecision(decision *engine.Decision, check policy.Check) *engine.Decision {
	if decision == nil {
		return nil
	}
	if own := ev.entry(origin(ev.subject)); own != nil && own.Unapplied != "" {
		return new(engine.Allowed(finding.Whole(unrendered(own.Unapplied))))
	}
	if decision.Reason == finding.IssuerNotFound {
		if f := ev.undefinedIssuer(&tree.Object{Root: ev.root}, ev.issuerKey()); f.Found() {
			return new(engine.Allowed(finding.Whole(f)))
		}
	}
	changed := false
	revised := func(f finding.Finding, placeholder string) finding.Finding {
		if instead := ev.instead(f, placeholder); instead.Found() {
			f, changed = instead, true
		}
		return f
	}
	var whole finding.Finding
	if ofWhole(decision.Outcome) {
		whole = revised(decision.Finding, ev.ofCertificate(decision.Finding))
	}
	names := slices.Clone(decision.Names)
	for i, f := range names {
		name, found := ev.identifier(f.Name)
		if !found {
			continue
		}
		// The preflight looks at a name's spelling first, but with no solver it fails however it is spelt.
		unsolvable := name.Unsolvable.Found() && ev.report.Certificate == ev.subject.Certificate
		if check == policy.PreflightCheck && unsolvable && templated(name.Value) != "" {
			f.Finding, changed = name.Unsolvable, true
		}
		names[i].Finding = revised(f.Finding, ev.ofName(check, name, f.Finding))
	}
	if !changed {
		return decision
	}
	outcome := finding.Worst(names)
	outcome.Finding = finding.Worse(outcome.Finding, whole)
	if outcome.Verdict != finding.Fail {
		return new(engine.Allowed(outcome))
	}
	failing := *decision
	failing.Outcome = outcome
	return &failing
}

// instead returns Unrendered if a finding depends on a placeholder, or on something that was left out.
func (ev *evaluation) instead(f finding.Finding, placeholder string) finding.Finding {
	switch {
	case placeholder != "":
		return finding.Unrendered.Because("the verdict depends on %s, which is not filled in; "+
			"render the manifests, and check the result", placeholder)
	case !f.Verdict.WorseThan(finding.Unknown):
	case ev.open != "":
		return unrendered(ev.open)
	case f.Reason.Is(finding.OfRoute) || f.Reason == finding.IngressNotFound:
		for _, key := range ev.view.Reads() {
			absent := key.Name != "" && (key.Kind.IsOwner() || key.Kind == cluster.Namespace) && ev.store.Get(key) == nil
			if !absent || (ev.delivery != nil && ev.delivery.controlPlane.Get(key) != nil) {
				continue
			}
			if what := ev.around.MayAdd(key); what != "" {
				return finding.Unrendered.Because("no file has %s %s, but it may come from %s, which was not rendered; "+
					"render that and add it with -f, or give --context", key.Kind, path.Join(key.Namespace, key.Name), what)
			}
		}
	}
	return finding.Finding{}
}

func unrendered(what string) finding.Finding {
	return finding.Unrendered.Because("the verdict depends on %s, which was left out; "+
		"render the manifests, and check the result", what)
}
