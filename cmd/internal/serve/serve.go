// Package serve is the "certfence serve" command.
package serve

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"go.uber.org/zap/zapcore"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/slots"
	"github.com/certfence/certfence/webhooks"
)

// Command returns "certfence serve".
func Command() *cobra.Command {
	var role, kubeconfig string
	options := webhooks.Options{Version: cli.Version()}
	cmd := &cobra.Command{
		Use:   "serve --role ROLE",
		Short: "Run the admission webhooks and the leader's work",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			options.Role, err = policy.ParseRole(role)
			if err != nil {
				return err
			}
			if options.ChallengeSlots < 0 || min(options.Waits.Stuck, options.Waits.Retry) < time.Second {
				return errors.New("--challenge-slots must not be negative, " +
					"and --stuck-challenge-wait and --order-retry-wait must be at least 1s")
			}
			rules := clientcmd.NewDefaultClientConfigLoadingRules()
			rules.ExplicitPath = kubeconfig
			loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
			config, err := loader.ClientConfig()
			if err != nil {
				return fmt.Errorf("loading the kubeconfig: %w", err)
			}
			options.Namespace = cmp.Or(options.Namespace, ownNamespace(loader))

			// The chart sets GOMEMLIMIT to the container's limit, which must also hold the program's code
			// and whatever is allocated while the collector runs.
			debug.SetMemoryLimit(debug.SetMemoryLimit(-1) / 16 * 13)

			logger := zap.New(zap.WriteTo(cmd.ErrOrStderr()), withoutStackTraces)
			log.SetLogger(logger)
			klog.SetLogger(logger)
			slog.SetDefault(slog.New(logr.ToSlogHandler(logger))) // net/http logs through the standard library
			return webhooks.Serve(log.IntoContext(cmd.Context(), logger), config, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&role, "role", "", "the kind of cluster: member, control-plane or standalone")
	flags.StringVar(&kubeconfig, "kubeconfig", "",
		"the kubeconfig of the cluster to guard (default: $KUBECONFIG, ~/.kube/config or the pod's own cluster)")
	flags.StringVar(&options.Namespace, "namespace", "",
		"the namespace of the policy, the CA Secret and the lease "+
			"(default: the pod's or the context's, else certfence)")
	flags.BoolVar(&options.LeaderElect, "leader-elect", false,
		"let only one replica refresh verdicts and wake cert-manager")
	flags.StringVar(&options.WebhookAddress, "webhook-bind-address", ":9443", "the address of the webhooks")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", ":8080", "the address of /metrics, or 0 for none")
	flags.StringVar(&options.ProbeAddress, "health-probe-bind-address", ":8081",
		"the address of /readyz and /healthz, or 0 for none")
	flags.StringVar(&options.ProfileAddress, "pprof-bind-address", "0", "the address of /debug/pprof, or 0 for none")
	flags.DurationVar(&options.ShutdownDelay, "shutdown-delay", 0,
		"how long to go on serving, unready, after a signal to stop")
	flags.DurationVar(&options.CanaryInterval, "canary-interval", 30*time.Second,
		"how often to prove that the API server reaches the webhooks, or 0 for never")
	flags.IntVar(&options.ChallengeSlots, "challenge-slots", 0,
		"cert-manager's --max-concurrent-challenges; by default that of its Deployment, or else 60")
	flags.DurationVar(&options.Waits.Stuck, "stuck-challenge-wait", slots.DefaultWaits.Stuck,
		"how long a Challenge must fail its self-check before its Order may be cleared")
	flags.DurationVar(&options.Waits.Retry, "order-retry-wait", slots.DefaultWaits.Retry,
		"how long until a cleared Order is first tried again; the later waits are in proportion")
	options.TLS.AddFlags(flags)
	cobra.CheckErr(cmd.MarkFlagRequired("role"))
	return cmd
}

// Errors here are those of the cluster, not of the code, so a trace says nothing.
func withoutStackTraces(options *zap.Options) { options.StacktraceLevel = zapcore.DPanicLevel }

func ownNamespace(loader clientcmd.ClientConfig) string {
	if namespace, _, err := loader.Namespace(); err == nil && namespace != metav1.NamespaceDefault {
		return namespace
	}
	return "certfence"
}
