// Package check is the "certfence check" command.
package check

import (
	"errors"
	"fmt"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/resolver"
)

type options struct {
	role      string
	paths     []string
	namespace string
	policy    judge.PolicyFlags
	output    cli.Output
}

type report struct {
	Results []engine.Result `json:"results"`
}

// Command returns "certfence check".
func Command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "check --role ROLE -f PATH...",
		Short: "Judge the Certificates in manifests, with no cluster",
		Long: `Check takes its files to be a whole cluster, and judges their Certificates as the webhook
would, along with those that cert-manager would make from annotated Gateways.

Exit status: 0 if no verdict is Fail, 1 if one is, 2 if the input is unusable.`,
		Example: `  certfence check --role member -f manifests/
  helm template shop ./chart | certfence check --role standalone -f - -f issuers.yaml --policy policy.yaml`,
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
	flags.StringVar(&o.role, "role", "", "the cluster's `role`: member, control-plane or standalone (required)")
	flags.StringArrayVarP(&o.paths, "filename", "f", nil, "`path` of a YAML or JSON file or of a folder, or - for standard input (repeatable)")
	flags.StringVarP(&o.namespace, "namespace", "n", metav1.NamespaceDefault, "`namespace` of objects that name none")
	cli.Complete(cmd, "role", string(policy.Member), string(policy.ControlPlane), string(policy.Standalone))
	o.policy.AddFlags(cmd)
	o.policy.AddDNSFlags(cmd)
	o.output.AddFlag(cmd)
	return cmd
}

func (o *options) run(cmd *cobra.Command) error {
	role, err := policy.ParseRole(o.role)
	if err != nil {
		return fmt.Errorf("--role: %w", err)
	}
	if err := o.policy.Load(cmd.InOrStdin()); err != nil {
		return err
	}
	objects, err := manifest.Reader{Stdin: cmd.InOrStdin(), Namespace: o.namespace}.Read(o.paths...)
	if err != nil {
		return err
	}
	var store cluster.Store
	store.Add(objects...)
	rules, err := o.policy.For(cluster.All[*corev1.ConfigMap](&store))
	if err != nil {
		return fmt.Errorf("%s: %w", manifest.Describe(o.paths...), err)
	}

	e := engine.Engine{Role: role, Policy: rules, Resolver: resolver.New(resolver.Options{}), Now: time.Now()}
	defer e.Resolver.Close()
	certs := append(cluster.All[*cmapi.Certificate](&store), judge.Predicted(&store)...)
	slices.SortFunc(certs, judge.ByName)
	results, err := judge.Each(cmd.Context(), certs, func(cert *cmapi.Certificate) engine.Result {
		return e.Judge(cmd.Context(), cert, store.View())
	})
	if err != nil {
		return err
	}

	if err := o.output.Write(cmd.OutOrStdout(), report{results}, report{results}.print); err != nil {
		return err
	}
	if slices.ContainsFunc(results, engine.Result.Failed) {
		return cli.ErrFaults
	}
	return nil
}
