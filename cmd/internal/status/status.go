// Package status is the "certfence status" command.
package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

const clustersAtOnce = 16

// Command returns "certfence status".
func Command() *cobra.Command {
	var (
		flags     fleet.Flags
		output    cli.Output
		namespace string
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show whether certfence is running on each cluster, and under which policy",
		Long: "Status shows whether certfence is running on each cluster, under which policy, " +
			"and what it holds and rejects.\n\n" +
			"The exit status is 1 if one is down, has an invalid policy, or has not received the fleet's.",
		Example: `  certfence status --context karmada
  certfence status --context karmada --member east -o yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			progress := cli.NewProgress(cmd.ErrOrStderr())
			report, err := survey(cmd.Context(), &flags, namespace, progress)
			progress.Clear()
			if err != nil {
				return err
			}
			if err := output.Write(cmd.OutOrStdout(), report, report.print); err != nil {
				return err
			}
			if slices.ContainsFunc(report.Clusters, func(c *Cluster) bool { return len(c.Problems) > 0 }) {
				return cli.ErrFaults
			}
			return nil
		},
	}
	flags.AddClusterFlags(cmd)
	cmd.Flags().StringVar(&namespace, "policy-namespace", "",
		"certfence's `namespace` (default: that of its webhooks' Service, else certfence)")
	output.AddFlag(cmd)
	return cmd
}

// survey fails only if no cluster can be read.
func survey(ctx context.Context, flags *fleet.Flags, namespace string, progress *cli.Progress) (*Report, error) {
	clusters, err := flags.Connect(ctx, progress)
	if err != nil {
		return nil, err
	}
	progress.Show("Reading %s", finding.Count(len(clusters), "cluster"))
	report := &Report{Clusters: make([]*Cluster, len(clusters))}
	var reading errgroup.Group
	reading.SetLimit(clustersAtOnce)
	for i, c := range clusters {
		reading.Go(func() error {
			report.Clusters[i] = Read(ctx, c, namespace)
			return ctx.Err()
		})
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	slices.SortFunc(report.Clusters, func(a, b *Cluster) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Name, b.Name))
	})
	if !slices.ContainsFunc(report.Clusters, func(c *Cluster) bool { return c.err == nil }) {
		return nil, fmt.Errorf("cannot read %s: %w", report.Clusters[0].Name, report.Clusters[0].err)
	}
	report.compare()
	return report, nil
}

func (c *Cluster) rank() int {
	if c.Role == policy.ControlPlane {
		return 0
	}
	return 1
}
