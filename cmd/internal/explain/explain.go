// Package explain is the "certfence explain" command.
package explain

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/idna"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
)

type options struct {
	fleet  fleet.Flags
	output cli.Output
	issuer string
}

// Command returns "certfence explain".
func Command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "explain HOSTNAME",
		Short: "Follow one name from its Gateway to DNS, and mark the first broken link",
		Long: `Explain draws the chain that a name's certificate depends on, across a fleet's clusters,
and ends with text for the tenant. It works for a name that has no Certificate yet. It needs
nothing installed, and only reads.

Exit status: 0 if no link is broken, 1 if one is, 2 if no cluster can be read.`,
		Example: `  certfence explain shop.example.com --context karmada
  certfence explain new.example.com --cluster-issuer acme`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	cmd.Flags().StringVar(&o.issuer, "cluster-issuer", "", "`name` of the ClusterIssuer to assume for a name with no Certificate (default: the most used)")
	o.fleet.AddFlags(cmd)
	o.fleet.Policy.AddDNSFlags(cmd)
	o.output.AddFlag(cmd)
	return cmd
}

func (o *options) run(cmd *cobra.Command, typed string) error {
	hostname, err := parseHostname(typed)
	if err != nil {
		return err
	}
	progress := cli.NewProgress(cmd.ErrOrStderr())
	r, err := o.follow(cmd, hostname, progress)
	progress.Clear()
	if err != nil {
		return err
	}
	if err := o.output.Write(cmd.OutOrStdout(), r, r.print); err != nil {
		return err
	}
	if r.FirstBroken != nil {
		return cli.ErrFaults
	}
	return nil
}

func (o *options) follow(cmd *cobra.Command, hostname string, progress *cli.Progress) (*report, error) {
	f, err := o.fleet.Read(cmd, progress)
	if err != nil {
		return nil, err
	}
	progress.Show("Following %s", hostname)
	doctor := diagnosis.New(f, time.Now())
	defer doctor.Close()
	return (&tracer{Doctor: doctor, hostname: hostname, assumedIssuer: o.issuer}).trace(cmd.Context())
}

// parseHostname takes a name as people paste it: in any case, in Unicode, or inside a URL.
func parseHostname(typed string) (string, error) {
	name := strings.TrimSpace(typed)
	if parsed, err := url.Parse(name); err == nil && parsed.Host != "" {
		name = parsed.Hostname()
	}
	// Not strict, so that a wildcard passes, and the engine gets to say what is wrong with an underscore.
	name, err := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false), idna.VerifyDNSLength(true)).ToASCII(strings.TrimSuffix(name, "."))
	if err != nil || strings.ContainsAny(name, " /") {
		return "", fmt.Errorf("%q is not a hostname", typed)
	}
	return name, nil
}
