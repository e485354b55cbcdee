package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/manifest"
)

// Flags say where a fleet is, and by which policy to evaluate it.
type Flags struct {
	Policy PolicyFlags
	// Planning leaves unread what only a diagnosis needs: the certificates in Secrets, solvers and controllers.
	Planning bool
	// Record, if set, gets the DNS answers.
	Record *AnswerLog

	kubeconfig string
	contexts   []string
	members    []string
	dumps      []string
	namespace  string
	timeout    time.Duration
	at         time.Time

	maxDocumentMiB int
}

// AddClusterFlags adds the flags that choose live clusters. They follow kubectl's.
func (f *Flags) AddClusterFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "`path` of the kubeconfig file")
	flags.StringSliceVar(&f.contexts, "context", nil,
		"kubeconfig `context` of a control plane or a single cluster; repeated, of each cluster to read")
	flags.StringSliceVar(&f.members, "member", nil,
		"`name` of a member to read through the control plane, in place of all (repeatable)")
	flags.DurationVar(&f.timeout, "request-timeout", 10*time.Second,
		"how long to wait for one answer from an API server")
	utilruntime.Must(cmd.RegisterFlagCompletionFunc("context", f.completeContexts))
}

// AddFlags also adds the flags for dumps, the namespace and the policy.
func (f *Flags) AddFlags(cmd *cobra.Command) {
	f.AddClusterFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.dumps, "filename", "f", nil,
		"a folder that \"certfence dump\" wrote, or one cluster's files as `[NAME=]PATH` (repeatable)")
	flags.TimeVar(&f.at, "at", time.Time{}, []string{time.RFC3339, time.DateOnly},
		"`time` at which to evaluate the files, such as 2026-06-09T10:00:00Z (default: that of the dump, or now)")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "report on this `namespace` only")
	flags.BoolP("all-namespaces", "A", false, "report on every namespace, which is the default")
	cmd.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	cmd.MarkFlagsMutuallyExclusive("filename", "context")
	cmd.MarkFlagsMutuallyExclusive("filename", "member")
	manifest.AddLimitFlag(cmd, &f.maxDocumentMiB)
	f.Policy.AddFlags(cmd)
}

// Narrow has the commands report on one namespace, as -n does. It fails if -n names another.
func (f *Flags) Narrow(namespace string) error {
	if f.namespace != "" && f.namespace != namespace {
		return fmt.Errorf("the argument is in the namespace %q, but -n names %q", namespace, f.namespace)
	}
	f.namespace = namespace
	return nil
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

// Connect finds the live clusters, and reads nothing else.
func (f *Flags) Connect(ctx context.Context, progress *cli.Progress) ([]*Cluster, error) {
	s := &survey{Flags: f, progress: progress}
	err := s.findClusters(ctx)
	return s.clusters, err
}
