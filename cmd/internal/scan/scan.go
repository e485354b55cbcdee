// Package scan is the "certfence scan" command.
package scan

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

type options struct {
	fleet  fleet.Flags
	output cli.Output
	failOn cli.FailOn
	all    bool
}

// Command returns "certfence scan".
func Command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "Report what keeps a fleet's certificates from issuing, by cause",
		Long: `Scan reads a Karmada control plane and its members, or any cluster with cert-manager, and
groups what is wrong by its true cause. It needs nothing installed, and only reads.

Exit status: 0 if no verdict is Fail, 1 if one is, 2 if no cluster can be read.
--fail-on chooses what else gives 1.`,
		Example: `  certfence scan --context karmada
  certfence scan --context karmada --context east --context west -o html > fleet.html
  certfence scan --policy new-policy.yaml
  certfence scan -f control-plane.yaml -f east.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	cmd.Flags().BoolVar(&o.all, "all", false, "print every finding, not one example of each cause")
	o.failOn.AddFlag(cmd)
	o.fleet.AddFlags(cmd)
	o.fleet.Policy.AddDNSFlags(cmd)
	o.output.AddFlag(cmd, cli.HTML)
	return cmd
}

func (o *options) run(cmd *cobra.Command) error {
	progress := cli.NewProgress(cmd.ErrOrStderr())
	r, err := o.examine(cmd, progress)
	progress.Clear()
	if err != nil {
		return err
	}
	switch o.output.String() {
	case cli.HTML:
		err = r.writeHTML(cmd.OutOrStdout())
	case cli.JSON:
		err = r.writeJSON(cmd.OutOrStdout())
	default:
		err = o.output.Write(cmd.OutOrStdout(), r, func(p *cli.Printer) { r.print(p, o.all, o.fleet.Policy.Given()) })
	}
	if err == nil && r.fails(&o.failOn) {
		return cli.ErrFaults
	}
	return err
}

func (o *options) examine(cmd *cobra.Command, progress *cli.Progress) (*report, error) {
	diagnoser := diagnosis.New(time.Now())
	defer diagnoser.Close()
	f, clusters, err := fleet.Walk(cmd, &o.fleet, progress,
		func(ctx context.Context, f *fleet.Fleet, c *fleet.Cluster) *examined {
			return examine(ctx, diagnoser.Examine(f, c))
		})
	if err != nil {
		return nil, err
	}
	return conclude(f, clusters, diagnoser.Now), nil
}

// fails reports whether the report gives exit status 1. A cluster that could not be read counts as Unknown.
func (r *report) fails(level *cli.FailOn) bool {
	for _, c := range r.Causes {
		if slices.ContainsFunc(c.Findings, func(f *entry) bool { return level.Fails(c.Verdict, f.Action) }) {
			return true
		}
	}
	return level.Fails(finding.Unknown, policy.Allow) &&
		slices.ContainsFunc(r.Clusters, func(s summary) bool { return s.Unknown != "" })
}
