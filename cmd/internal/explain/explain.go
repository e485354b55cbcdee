// Package explain is the "certfence explain" command.
package explain

import (
	"github.com/spf13/cobra"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fix"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy/diagnose"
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
		Use:   "explain HOSTNAME | NAMESPACE/CERTIFICATE",
		Short: "Follow one name from its Gateway or Ingress to DNS, and mark the first broken link",
		Long: `Explain draws the chain that a name's certificate depends on, across a fleet's clusters,
and ends with text for the tenant. It works for a name that has no Certificate yet. It needs
nothing installed, and only reads. With -n, or given a Certificate, the permissions of that
namespace are enough.

Exit status: 1 if a link is broken, the certificate is stuck or expired, or something could not
be read; 2 if no cluster can be read; otherwise 0.`,
		Example: `  certfence explain shop.example.com --context karmada
  certfence explain shop/web-tls
  certfence explain new.example.com --cluster-issuer acme`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	cmd.Flags().StringVar(&o.issuer, "cluster-issuer", "",
		"`name` of the ClusterIssuer to assume for a name with no Certificate (default: the most used)")
	o.fleet.AddFlags(cmd)
	o.fleet.Policy.AddDNSFlags(cmd)
	o.output.AddFlag(cmd)
	return cmd
}

func (o *options) run(cmd *cobra.Command, typed string) error {
	target, err := parseTarget(typed)
	if err != nil {
		return err
	}
	if target.certificate.Name != "" {
		if err := o.fleet.Narrow(target.certificate.Namespace); err != nil {
			return err
		}
	}
	r, err := fleet.Diagnose(cmd, &o.fleet, fix.Advise,
		func(p *diagnose.Pass) *traced {
			return (&tracer{Pass: p, target: target, assumedIssuer: o.issuer}).trace()
		},
		target.conclude)
	if err != nil {
		return err
	}
	if err := o.output.Write(cmd.OutOrStdout(), r, r.print); err != nil {
		return err
	}
	if r.failing {
		return cli.ErrFaults
	}
	return nil
}
