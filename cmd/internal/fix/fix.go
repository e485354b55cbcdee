// Package fix is the "certfence fix" command, the only one that deletes.
package fix

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
)

type options struct {
	fleet       fleet.Flags
	output      cli.Output
	apply       bool
	lasting     string
	clearOrders bool
	rate        float64
	timeout     time.Duration
}

// Command returns "certfence fix".
func Command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "fix",
		Short: "Stop members from repeating certificates that the control plane issues",
		Long: `Fix prints a plan, and changes nothing without --apply. It has Karmada take the issuer
annotation off the members' copies of a Gateway or an Ingress, and then deletes the Certificates
that cannot issue there. It does so only where the control plane or a copier supplies all their Secrets.

With --lasting, it prints one policy for all Gateways with some labels, future ones included.
With --clear-orders, it frees the slots of stuck Orders that certfence now holds, on any cluster.

Exit status: 0 for a plan or when all is done, 1 if some is not or --lasting refuses,
2 if the input is unusable.`,
		Example: `  certfence fix --context karmada
  certfence fix --context karmada --member east -n shop --apply
  certfence fix --context karmada --lasting tier=tenant > certfence-gateways.yaml
  certfence fix --context karmada --clear-orders --apply`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.apply, "apply", false, "carry the plan out")
	flags.StringVar(&o.lasting, "lasting", "",
		"print a ClusterOverridePolicy for the Gateways that match this label `selector`")
	flags.BoolVar(&o.clearOrders, "clear-orders", false,
		"delete the stuck Orders that the policy now holds, and do nothing else")
	flags.Float64Var(&o.rate, "rate", 10, "the most overrides or deletions a second, in each cluster")
	flags.DurationVar(&o.timeout, "timeout", 2*time.Minute,
		"how long to wait for an override to arrive, an Order to be held, or Challenges to go")
	o.fleet.Planning = true
	o.fleet.AddFlags(cmd)
	o.fleet.Policy.AddDNSFlags(cmd)
	o.output.AddFlag(cmd)
	return cmd
}

func (o *options) run(cmd *cobra.Command) error {
	lasting := cmd.Flags().Changed("lasting")
	switch {
	case !(o.rate > 0): // NaN too
		return errors.New("--rate must be more than 0")
	case o.timeout <= 0:
		return errors.New("--timeout must be more than 0")
	case lasting && o.apply:
		return errors.New("--lasting only prints a policy; commit that to Git, or pipe it to kubectl apply")
	case lasting && o.clearOrders:
		return errors.New("give --lasting or --clear-orders, not both")
	}
	progress := cli.NewProgress(cmd.ErrOrStderr())
	defer progress.Clear()
	if lasting {
		return o.runLasting(cmd, progress)
	}
	return o.runPlan(cmd, progress)
}

func (o *options) runPlan(cmd *cobra.Command, progress *cli.Progress) error {
	f, p, err := o.makePlan(cmd, progress)
	if err != nil {
		return err
	}
	if o.apply {
		if f.Readable()[0].Client == nil {
			return errors.New("--apply needs live clusters, not dumps")
		}
		a := &applier{rate: rate.Limit(o.rate), timeout: o.timeout, fleet: f, progress: progress}
		a.apply(cmd.Context(), p)
	}
	progress.Clear()
	if err := o.output.Write(cmd.OutOrStdout(), p, p.print); err != nil {
		return err
	}
	if p.Applied && !p.done() {
		return cli.ErrFaults
	}
	return nil
}

// runLasting keeps standard output for the policy, which is likely to go to a file.
func (o *options) runLasting(cmd *cobra.Command, progress *cli.Progress) error {
	selector, err := parseSelector(o.lasting)
	if err != nil {
		return fmt.Errorf("--lasting %q: %w", o.lasting, err)
	}
	f, made, err := o.planMembers(cmd, progress, selector.noteUnused, selector.leftAlone)
	if err != nil {
		return err
	}
	progress.Clear()
	if len(made.LeftAlone) > 0 {
		out := cmd.OutOrStdout()
		if o.output.String() == cli.Text {
			out = cmd.ErrOrStderr()
		}
		return cmp.Or(o.output.Write(out, made, made.printRefusal), cli.ErrFaults)
	}
	lasting, err := selector.policy(f, made)
	if err != nil {
		return err
	}
	for _, note := range made.Notes {
		cmd.PrintErrln(cli.Clean(note))
	}
	if o.output.String() == cli.JSON {
		return o.output.Write(cmd.OutOrStdout(), lasting, nil)
	}
	return lasting.writeYAML(cmd.OutOrStdout())
}
