// Package check is the "certfence check" command.
package check

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
)

type options struct {
	role             string
	paths            []string
	exclude          manifest.Patterns
	reader           manifest.Reader
	fromControlPlane bool
	context          contextFlags
	policy           fleet.PolicyFlags
	output           cli.Output
	failOn           cli.FailOn
}

// Command returns "certfence check".
func Command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "check -f PATH...",
		Short: "Say whether the certificates in manifests will issue",
		Long: `Check reads manifests, builds their kustomizations, and joins those into clusters as Flux and Argo CD do.
It evaluates their Certificates as the webhook would, along with those that cert-manager would make for
annotated Gateways, ListenerSets and Ingresses. With --context, it also shows which of a live cluster's
own Certificates the files would break.

Exit status: 0 if no verdict is Fail, 1 if one is (see --fail-on), 2 if the input is unusable.`,
		Example: `  certfence check -f .
  certfence check -f new-issuer.yaml --context prod
  certfence check --from-control-plane -f karmada/ -o sarif > certfence.sarif`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(o.paths) == 0 {
				return errors.New("name the manifests with -f, or standard input with -f -")
			}
			// A shell turns -f *.yaml into one flag and further arguments.
			o.paths = append(o.paths, args...)
			return o.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.role, "role", "", "the cluster's `role`: standalone (the default), member or control-plane")
	flags.StringArrayVarP(&o.paths, "filename", "f", nil,
		"`path` of a YAML or JSON file or of a folder, or - for standard input (repeatable)")
	flags.StringArrayVar((*[]string)(&o.exclude), "exclude", nil,
		"leave out the files and folders that match a `glob`, such as charts or 'apps/**/test' (repeatable)")
	flags.StringVarP(&o.reader.Namespace, "namespace", "n", metav1.NamespaceDefault,
		"`namespace` of objects that name none")
	flags.BoolVar(&o.fromControlPlane, "from-control-plane", false,
		"the files are a Karmada control plane's: check what their propagation policies send to members")
	cli.Complete(cmd, "role", string(policy.Member), string(policy.ControlPlane), string(policy.Standalone))
	manifest.AddLimitFlag(cmd, &o.reader.MaxDocumentMiB)
	o.context.addFlags(cmd)
	o.policy.AddFlags(cmd)
	o.policy.AddDNSFlags(cmd)
	o.output.AddFlag(cmd, cli.SARIF)
	o.failOn.AddFlag(cmd)
	return cmd
}

func (o *options) run(cmd *cobra.Command) error {
	role, err := o.validate()
	if err != nil {
		return err
	}
	if err := o.policy.Load(cmd.InOrStdin()); err != nil {
		return err
	}
	o.reader.Stdin = cmd.InOrStdin()
	r, err := o.check(cmd.Context(), role)
	if err != nil {
		return err
	}
	if o.output.String() == cli.SARIF {
		err = cli.WriteJSON(cmd.OutOrStdout(), r.sarif(o.failOn))
	} else {
		err = o.output.Write(cmd.OutOrStdout(), r, func(p *cli.Printer) { r.print(p, o.failOn) })
	}
	if err == nil && r.fails(o.failOn) {
		return cli.ErrFaults
	}
	return err
}

func (o *options) validate() (policy.Role, error) {
	if err := o.exclude.Validate(); err != nil {
		return "", fmt.Errorf("--exclude: %w", err)
	}
	switch {
	case o.context.kubeconfig != "" && o.context.name == "":
		return "", errors.New("--kubeconfig needs --context, without which no cluster is read")
	case o.fromControlPlane && (o.role == "" || o.role == string(policy.Member)):
		return policy.Member, nil
	case o.fromControlPlane:
		return "", errors.New("--from-control-plane checks the members, so it needs --role member")
	case o.role == "":
		return policy.Standalone, nil
	}
	role, err := policy.ParseRole(o.role)
	if err != nil {
		return "", fmt.Errorf("--role: %w", err)
	}
	return role, nil
}
