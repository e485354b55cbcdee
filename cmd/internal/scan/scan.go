// Package scan is the "certfence scan" command.
package scan

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fix"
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
		Short: "Report what is wrong with a fleet's certificates, by cause",
		Long: `Scan reads a Karmada control plane and its members, or any cluster with cert-manager, and
groups what is wrong by its true cause. It needs nothing installed, and only reads.

Exit status: 1 if a verdict is Fail, a certificate is stuck or expired, or something could not
be read; 2 if no cluster can be read; otherwise 0. With --fail-on, only its level decides.`,
		Example: `  certfence scan --context karmada
  certfence scan --context karmada --context east --context west -o html > fleet.html
  certfence scan --policy new-policy.yaml
  certfence scan -f control-plane.yaml -f east.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	cmd.Flags().BoolVar(&o.all, "all", false, "print every finding, not one example of each cause")
	o.failOn.AddFlag(cmd)
	cmd.Flag("fail-on").DefValue = "" // the default is none of the levels
	o.fleet.AddFlags(cmd)
	o.fleet.Policy.AddDNSFlags(cmd)
	o.output.AddFlag(cmd, cli.HTML)
	return cmd
}

func (o *options) run(cmd *cobra.Command) error {
	r, err := fleet.Diagnose(cmd, &o.fleet, fix.Advise, o.examine,
		func(ctx context.Context, f *fleet.Fleet, clusters []*examined) (*report, error) {
			return conclude(ctx, f, clusters), nil
		})
	if err != nil {
		return err
	}
	switch o.output.String() {
	case cli.HTML:
		err = r.writeHTML(cmd.OutOrStdout())
	case cli.YAML:
		err = r.writeYAML(cmd.OutOrStdout())
	default:
		err = o.output.Write(cmd.OutOrStdout(), r, func(p *cli.Printer) { r.print(p, o.all, o.fleet.Policy.Given()) })
	}
	fails := r.failing()
	if cmd.Flags().Changed("fail-on") {
		fails = r.reaches(&o.failOn)
	}
	if err == nil && fails {
		return cli.ErrFaults
	}
	return err
}

// failing reports whether a certificate is failing, or could be without the report showing it.
func (r *report) failing() bool {
	return r.readFailed || r.any(func(f *entry) bool { return f.Failing(r.Time) })
}

// reaches reports whether the report reaches a level of --fail-on. What could not be read counts as Unknown.
func (r *report) reaches(level *cli.FailOn) bool {
	return (r.readFailed && level.Fails(finding.Unknown, policy.Allow)) ||
		r.any(func(f *entry) bool { return level.Fails(f.Verdict, f.Action) })
}

func (r *report) any(matches func(*entry) bool) bool {
	return slices.ContainsFunc(r.Causes, func(c *cause) bool { return slices.ContainsFunc(c.Findings, matches) })
}
