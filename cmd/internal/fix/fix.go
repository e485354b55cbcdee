// Package fix is the "certfence fix" command, the only one that deletes.
package fix

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
)

type options struct {
	fleet   fleet.Flags
	output  cli.Output
	apply   bool
	rate    float64
	timeout time.Duration
}

// Command returns "certfence fix".
func Command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "fix",
		Short: "Stop members from repeating certificates that the control plane issues",
		Long: `Fix prints a plan, and changes nothing without --apply. It has Karmada take the issuer
annotation off the members' copies of a Gateway, and then deletes the doomed Certificates
there. It does so only where the control plane issues and propagates every one of them.

Exit status: 0 for a plan or when all is done, 1 if some is not, 2 if the input is unusable.`,
		Example: `  certfence fix --context karmada
  certfence fix --context karmada --member east -n shop --apply`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.apply, "apply", false, "carry the plan out")
	flags.Float64Var(&o.rate, "rate", 10, "the most overrides or deletions a second, in each cluster")
	flags.DurationVar(&o.timeout, "timeout", 2*time.Minute, "how long to wait for an override to reach a member, and for Challenges to go")
	o.fleet.AddFlags(cmd)
	o.output.AddFlag(cmd)
	return cmd
}

func (o *options) run(cmd *cobra.Command) error {
	if o.rate <= 0 {
		return errors.New("--rate must be more than 0")
	}
	progress := cli.NewProgress(cmd.ErrOrStderr())
	p, err := o.planAndApply(cmd, progress)
	progress.Clear()
	if err != nil {
		return err
	}
	if err := o.output.Write(cmd.OutOrStdout(), p, p.print); err != nil {
		return err
	}
	if p.Applied && !p.done() {
		return cli.ErrFaults
	}
	return nil
}

func (o *options) planAndApply(cmd *cobra.Command, progress *cli.Progress) (*plan, error) {
	f, err := o.fleet.Read(cmd, progress)
	switch {
	case err != nil:
		return nil, err
	case f.ControlPlane == nil:
		return nil, noControlPlane(f)
	case o.apply && f.ControlPlane.Client == nil:
		return nil, errors.New("--apply needs live clusters, not dumps")
	}
	p, err := (&planner{fleet: f, now: time.Now()}).makePlan(cmd.Context())
	if err == nil && o.apply {
		(&applier{fleet: f, progress: progress, rate: rate.Limit(o.rate), timeout: o.timeout, interval: time.Second}).apply(cmd.Context(), p)
	}
	return p, err
}

func noControlPlane(f *fleet.Fleet) error {
	for _, c := range f.Clusters {
		if c.Err != nil {
			return fmt.Errorf("fix needs the Karmada control plane, and cannot read %s: %w", c.Name, c.Err)
		}
	}
	return errors.New("fix needs the Karmada control plane; give its --context, or its dump with -f")
}

// done is false if a step failed, or a cluster could not be looked at.
func (p *plan) done() bool {
	return !slices.ContainsFunc(p.Overrides, func(o *override) bool { return o.Error != "" }) &&
		!slices.ContainsFunc(p.Deletions, func(d *deletion) bool { return d.Error != "" }) &&
		!slices.ContainsFunc(p.LeftAlone, func(l leftAlone) bool { return l.Reason == unreadable })
}
