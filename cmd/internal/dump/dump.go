// Package dump is the "certfence dump" command.
package dump

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fix"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// Command returns "certfence dump".
func Command() *cobra.Command {
	flags := fleet.Flags{Record: &fleet.AnswerLog{}}
	cmd := &cobra.Command{
		Use:   "dump FOLDER",
		Short: "Save what scan reads, without keys or credentials, to repeat the report offline",
		Long: `Dump writes the objects that scan reads, the DNS answers and the time to a new or empty folder.
With -f FOLDER, scan, explain, list and fix then report on that moment, and use no network.
Private keys and credentials are left out. Names, addresses and certificates are not.

Exit status: 1 if a cluster or an object could not be read, which the dump records;
2 if no cluster can be read, or the folder cannot be written; otherwise 0.`,
		Example: `  certfence dump incident --context karmada
  certfence scan -f incident
  certfence dump shareable -f made-with-kubectl.yaml`,
		Args: cobra.ExactArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd, &flags, args[0]) },
	}
	flags.AddFlags(cmd)
	flags.Policy.AddDNSFlags(cmd)
	return cmd
}

// An examined cluster is all that is kept of it once its objects are written.
type examined struct {
	result *diagnose.Result
	err    error
}

func run(cmd *cobra.Command, flags *fleet.Flags, path string) error {
	out, err := createFolder(path)
	if err != nil {
		return err
	}
	f, err := fleet.Diagnose(cmd, flags, fix.Advise,
		func(p *diagnose.Pass) examined {
			e := examined{result: askEverything(cmd.Context(), p)}
			// The members' rules have yet to read the control plane's Secrets.
			if p.Role != policy.ControlPlane {
				e.err = out.writeCluster(p.ClusterName, p.Role, p.Reader.(*cluster.Snapshot))
			}
			return e
		},
		func(ctx context.Context, f *fleet.Fleet, clusters []examined) (*fleet.Fleet, error) {
			var results []*diagnose.Result
			for _, e := range clusters {
				if e.err != nil {
					return nil, e.err
				} else if e.result != nil {
					results = append(results, e.result)
				}
			}
			diagnose.Conclude(ctx, results) // it may ask DNS more
			return f, out.finish(f, flags)
		})
	if err != nil {
		return errors.Join(err, out.discard())
	}
	text := fmt.Sprintf("Wrote %s and %s to %s. To read it: certfence scan -f %[3]s\n",
		finding.Count(len(f.Readable()), "cluster"), finding.Count(out.answers, "DNS answer"), path)
	for _, gap := range f.NotLookedAt() {
		text += "Not in it: " + cli.Clean(gap) + "\n"
	}
	if _, err := fmt.Fprint(cmd.OutOrStdout(), text); err != nil || !f.ReadFailed() {
		return err
	}
	return cli.ErrFaults
}

// askEverything diagnoses a cluster as scan does, and also reads what explain would for any of its names.
func askEverything(ctx context.Context, p *diagnose.Pass) *diagnose.Result {
	cases, err := fleet.Each(ctx, p.Subjects(), func(subject diagnose.Subject) *diagnose.Case {
		c := p.Case(subject)
		p.Secret(certmanager.SecretOf(c.Certificate)).Source()
		p.Trace(c.Checks.Order)
		for _, open := range c.Open {
			p.Trace(open.Checks.Order)
		}
		return c
	})
	if err != nil {
		return nil // the walk reports that the context has ended
	}
	if p.Role != policy.ControlPlane {
		_, _ = fleet.Each(ctx, p.Listeners(cases), func(listener *diagnose.Listener) *diagnose.Secret {
			source, _ := p.Secret(listener.Secret).Source()
			return source
		})
	}
	return p.Result(cases)
}
