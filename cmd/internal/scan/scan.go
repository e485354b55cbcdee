// Package scan is the "certfence scan" command.
package scan

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
)

type options struct {
	fleet  fleet.Flags
	output cli.Output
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

Exit status: 0 if no verdict is Fail, 1 if one is, 2 if no cluster can be read.`,
		Example: `  certfence scan --context karmada
  certfence scan --context karmada --context east --context west -o html > fleet.html
  certfence scan -f control-plane.yaml -f east.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	cmd.Flags().BoolVar(&o.all, "all", false, "print every finding, not one example of each cause")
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
	if o.output.String() == cli.HTML {
		err = r.writeHTML(cmd.OutOrStdout())
	} else {
		err = o.output.Write(cmd.OutOrStdout(), r, func(p *cli.Printer) { r.print(p, o.all) })
	}
	if err == nil && slices.ContainsFunc(r.Causes, func(c *cause) bool { return c.Verdict == policy.Fail }) {
		return cli.ErrFaults
	}
	return err
}

func (o *options) examine(cmd *cobra.Command, progress *cli.Progress) (*report, error) {
	f, err := o.fleet.Read(cmd, progress)
	if err != nil {
		return nil, err
	}
	doctor := diagnosis.New(f, time.Now())
	defer doctor.Close()
	return examine(cmd.Context(), doctor, progress)
}
