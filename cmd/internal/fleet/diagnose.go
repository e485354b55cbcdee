package fleet

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// Diagnose walks the fleet with a pass for each readable cluster, and then has the results concluded.
// They are in the order of the Fleet's Clusters, and zero for those that could not be read.
func Diagnose[T, Report any](
	cmd *cobra.Command, flags *Flags, advise Adviser,
	examine func(*diagnose.Pass) T, conclude func(context.Context, *Fleet, []T) (Report, error),
) (report Report, err error) {
	progress := cli.NewProgress(cmd.ErrOrStderr())
	defer progress.Clear()
	f, results, err := Walk(cmd, flags, progress, func(ctx context.Context, f *Fleet, c *Cluster) T {
		f.sharePass.Do(func() {
			if f.ControlPlane != nil {
				f.controlPlanePass = diagnose.NewPass(ctx, f.inputFor(ctx, f.ControlPlane, advise))
			}
		})
		pass := f.controlPlanePass
		if c != f.ControlPlane {
			pass = diagnose.NewPass(ctx, f.inputFor(ctx, c, advise))
		}
		defer func() { c.skipped = pass.Skipped() }()
		return examine(pass)
	})
	if err != nil {
		return report, err
	}
	if report, err = conclude(cmd.Context(), f, results); err != nil {
		return report, err
	}
	return report, cmd.Context().Err()
}

func (f *Fleet) inputFor(ctx context.Context, c *Cluster, advise Adviser) diagnose.Input {
	in := diagnose.Input{
		Engine:      engine.Engine{Role: c.Role, Policy: c.Policy, Resolver: f.Resolver, Now: f.Now},
		ClusterName: c.Name, Reader: c.Reader, PolicyIncomplete: c.PolicyErr != nil, Namespace: f.Namespace,
	}
	if hub := f.ControlPlane; hub != nil && hub != c {
		advice := sync.OnceValue(func() map[types.NamespacedName]*diagnose.Advice { return advise(ctx, f, c) })
		in.Policy, in.Karmada = withDNSOf(hub.Policy, *c.Policy), seenFrom{hub.Reader, f, c, advice}
	}
	return in
}

// withDNSOf gives a member that says nothing of DNS the control plane's settings: the fleet has one edge.
func withDNSOf(hub *policy.Policy, member policy.Policy) *policy.Policy {
	own := &member.Preflight
	if len(own.Resolvers) == 0 {
		own.Resolvers = hub.Preflight.Resolvers
	}
	if !own.Edge.Configured() {
		own.Edge = hub.Preflight.Edge
	}
	if len(own.Authorities) == 0 {
		own.Authorities = hub.Preflight.Authorities
	}
	return &member
}

// ReadFailed reports whether a cluster could not be read, or a read that was allowed got no answer.
func (f *Fleet) ReadFailed() bool {
	return slices.ContainsFunc(f.Clusters, func(c *Cluster) bool {
		return c.Err != nil ||
			slices.ContainsFunc(c.Reader.Gaps(), func(gap cluster.Gap) bool { return gap.Cause == cluster.Failed })
	})
}

// NotLookedAt names what the diagnoses say nothing of. Clusters with the same gap share an entry.
func (f *Fleet) NotLookedAt() (entries []string) {
	var gaps []describedGap
	clusters := map[describedGap][]string{}
	for _, c := range f.Clusters {
		for _, gap := range c.describeGaps() {
			if clusters[gap] == nil {
				gaps = append(gaps, gap)
			}
			clusters[gap] = append(clusters[gap], c.Name)
		}
	}
	for _, gap := range gaps {
		entries = append(entries, gap.what+" on "+finding.Abridge(clusters[gap], 3)+" ("+gap.why+")")
	}
	if f.PropagationErr() != nil {
		entries = append(entries, "what Karmada propagates")
	}
	return entries
}

type describedGap struct{ what, why string }

var gapCauses = map[cluster.Cause]string{
	cluster.Failed: "the read failed", cluster.Forbidden: "forbidden", cluster.LeftOut: "not in the dump",
}

// describeGaps returns one for each cause.
func (c *Cluster) describeGaps() (gaps []describedGap) {
	if c.Err != nil {
		return []describedGap{{"everything", "unreadable"}}
	}
	for _, cause := range []cluster.Cause{cluster.Failed, cluster.Forbidden, cluster.LeftOut} {
		var kinds []string
		for _, gap := range c.Reader.Gaps() {
			// A dump leaves out much that no rule turns out to need.
			if gap.Cause != cause || (gap.Cause == cluster.LeftOut && !slices.Contains(c.skipped, gap.Kind)) {
				continue
			}
			switch {
			case len(gap.Objects) > 0 && cause == cluster.Forbidden && c.Reader.ListErr(gap.Kind) != nil:
				// The whole kind has an entry.
			case len(gap.Objects) > 0 && (cause != cluster.Forbidden || len(gap.Objects) == 1):
				kinds = append(kinds, string(gap.Kind)+" "+finding.Abridge(gap.Objects, 1))
			case len(gap.ListedIn) > 0:
				kinds = append(kinds, "other namespaces' "+gap.Kind.Plural())
			default:
				kinds = append(kinds, gap.Kind.Plural())
			}
		}
		if cause == cluster.LeftOut && slices.Contains(c.skipped, cluster.Secret) && c.Client == nil &&
			!slices.ContainsFunc(c.Reader.Gaps(), func(gap cluster.Gap) bool { return gap.Kind == cluster.Secret }) {
			kinds = append(kinds, "tls.crt of some Secrets")
		}
		if len(kinds) > 0 {
			gaps = append(gaps, describedGap{strings.Join(kinds, ", "), gapCauses[cause]})
		}
	}
	return gaps
}

// Notes say what the diagnoses rest on, and why a read failed.
func (f *Fleet) Notes(edge diagnose.Edge) (notes []string) {
	if len(edge) > 0 {
		notes = append(notes, "The edge was inferred to be "+edge.String()+". To be sure, give --edge-address.")
	}
	if err := f.PropagationErr(); err != nil {
		notes = append(notes, "Propagation was not checked: "+err.Error())
	}
	for _, c := range f.Readable() {
		if c.PolicyErr != nil && c.ListErr(cluster.ConfigMap) != nil {
			notes = append(notes, "The policy of "+c.Name+" could not be read, so defaults were used.")
		} else if c.PolicyErr != nil {
			notes = append(notes, "Some of the policy of "+c.Name+" was left out: "+
				strings.ReplaceAll(c.PolicyErr.Error(), "\n", "; "))
		}
		for _, gap := range c.Reader.Gaps() {
			if gap.Cause == cluster.Failed {
				notes = append(notes, "On "+c.Name+", "+gap.Error())
			}
		}
	}
	return notes
}
