// Package list is the "certfence list" command. Its rows are exported for scan's page.
package list

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fix"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy/diagnose"
)

const wide = "wide"

type options struct {
	fleet  fleet.Flags
	output cli.Output
	within model.Duration
}

// A report is list's JSON.
type report struct {
	Time         time.Time `json:"time"`
	Certificates []*Row    `json:"certificates"`
	NotLookedAt  []string  `json:"notLookedAt,omitempty"`
	Notes        []string  `json:"notes,omitempty"`

	readFailed bool
}

// Command returns "certfence list".
func Command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List a fleet's certificates, soonest expiry first",
		Long: `List has a row for each certificate that is asked for or served, including Secrets that no
Certificate renews. Copies share their original's row, unless they differ or have a fault of
their own. It needs nothing installed, and only reads.

Exit status: 1 if something could not be read; 2 if no cluster can be read; otherwise 0.`,
		Example: `  certfence list --context karmada
  certfence list --expires-within 14d -o wide`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	cmd.Flags().Var(&o.within, "expires-within", "list only what has expired, or will within this time, such as 14d or 12h")
	cmd.Flag("expires-within").DefValue = "0" // so that the help shows no default
	o.fleet.AddFlags(cmd)
	o.fleet.Policy.AddDNSFlags(cmd)
	o.output.AddFlag(cmd, wide)
	return cmd
}

func (o *options) run(cmd *cobra.Command) error {
	r, err := fleet.Diagnose(cmd, &o.fleet, fix.Advise, func(p *diagnose.Pass) *Inventory {
		cases := p.Cases(p.Subjects())
		return Examine(p, cases, p.Result(cases))
	}, conclude)
	if err != nil {
		return err
	}
	none := "No certificates."
	if cmd.Flags().Changed("expires-within") {
		none = "No certificate is known to expire within " + o.within.String() + "."
		r.Certificates = slices.DeleteFunc(r.Certificates, func(row *Row) bool {
			return row.NotAfter == nil || row.NotAfter.Sub(r.Time) > time.Duration(o.within)
		})
	}
	err = o.output.Write(cmd.OutOrStdout(), r, func(p *cli.Printer) { r.print(p, o.output.String() == wide, none) })
	if err == nil && r.readFailed {
		return cli.ErrFaults
	}
	return err
}

func conclude(ctx context.Context, f *fleet.Fleet, inventories []*Inventory) (*report, error) {
	inventories = slices.DeleteFunc(inventories, func(i *Inventory) bool { return i == nil })
	var results []*diagnose.Result
	for _, inventory := range inventories {
		results = append(results, inventory.result)
	}
	edge, fleetWide := diagnose.Conclude(ctx, results)
	r := &report{
		Time: f.Now.UTC().Truncate(time.Second), Certificates: Rows(inventories, fleetWide),
		NotLookedAt: f.NotLookedAt(), Notes: f.Notes(edge), readFailed: f.ReadFailed(),
	}
	// A fault of a whole cluster belongs to no row, and may stop every renewal.
	for _, result := range results {
		for _, p := range result.Problems {
			if p.Symptom == diagnose.ClusterFault {
				r.Notes = append(r.Notes, string(p.Reason)+" on "+p.Cluster+": "+p.Describe()+".")
			}
		}
	}
	return r, nil
}
