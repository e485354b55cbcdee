package fleet

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/judge"
)

// Flags say where a fleet is, and by which policy to judge it.
type Flags struct {
	Policy judge.PolicyFlags

	kubeconfig string
	contexts   []string
	members    []string
	dumps      []string
	namespace  string
	timeout    time.Duration
}

// AddFlags adds the flags, which follow kubectl's.
func (f *Flags) AddFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "`path` of the kubeconfig file")
	flags.StringSliceVar(&f.contexts, "context", nil, "kubeconfig `context` of a control plane or a single cluster; repeated, of each cluster to read")
	flags.StringSliceVar(&f.members, "member", nil, "`name` of a member to read through the control plane, in place of all (repeatable)")
	flags.StringArrayVarP(&f.dumps, "filename", "f", nil, "one cluster's dump as `[NAME=]PATH`, in place of live clusters (repeatable)")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "report on this `namespace` only")
	flags.BoolP("all-namespaces", "A", false, "report on every namespace, which is the default")
	flags.DurationVar(&f.timeout, "request-timeout", 10*time.Second, "how long to wait for one answer from an API server")
	cmd.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	cmd.MarkFlagsMutuallyExclusive("filename", "context")
	cmd.MarkFlagsMutuallyExclusive("filename", "member")
	utilruntime.Must(cmd.RegisterFlagCompletionFunc("context", f.completeContexts))
	f.Policy.AddFlags(cmd)
}

func (f *Flags) loadingRules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return rules
}

func (f *Flags) completeContexts(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	config, err := f.loadingRules().Load()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

// Read takes the snapshot. It fails only if no cluster can be read.
func (f *Flags) Read(cmd *cobra.Command, progress *cli.Progress) (*Fleet, error) {
	if len(f.members) > 0 && len(f.contexts) > 1 {
		return nil, errors.New("--member needs a single --context, the control plane's")
	}
	if err := f.Policy.Load(cmd.InOrStdin()); err != nil {
		return nil, err
	}
	var clusters []*Cluster
	var err error
	if len(f.dumps) > 0 {
		clusters, err = readDumps(f.dumps, cmd.InOrStdin())
	} else {
		clusters, err = (&survey{Flags: f, progress: progress}).run(cmd.Context())
	}
	if err != nil {
		return nil, err
	}
	return assemble(clusters, f.namespace, &f.Policy)
}
