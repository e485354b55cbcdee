// Command cert-manager runs cert-manager's own controllers, with its default
// settings. Upstream's main package is a separate module that cannot be
// fetched, so this one stands in for it and does nothing but the wiring.
package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/cert-manager/cert-manager/pkg/controller"
	"github.com/cert-manager/cert-manager/pkg/controller/acmechallenges"
	"github.com/cert-manager/cert-manager/pkg/controller/acmeorders"
	gatewayshim "github.com/cert-manager/cert-manager/pkg/controller/certificate-shim/gateways"
	ingressshim "github.com/cert-manager/cert-manager/pkg/controller/certificate-shim/ingresses"
	acmerequests "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/acme"
	"github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/approver"
	carequests "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/ca"
	selfsignedrequests "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/selfsigned"
	"github.com/cert-manager/cert-manager/pkg/controller/certificates/issuing"
	"github.com/cert-manager/cert-manager/pkg/controller/certificates/keymanager"
	"github.com/cert-manager/cert-manager/pkg/controller/certificates/readiness"
	"github.com/cert-manager/cert-manager/pkg/controller/certificates/requestmanager"
	"github.com/cert-manager/cert-manager/pkg/controller/certificates/revisionmanager"
	"github.com/cert-manager/cert-manager/pkg/controller/certificates/trigger"
	"github.com/cert-manager/cert-manager/pkg/controller/clusterissuers"
	"github.com/cert-manager/cert-manager/pkg/controller/issuers"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/acme" // The issuer types register themselves.
	_ "github.com/cert-manager/cert-manager/pkg/issuer/ca"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/selfsigned"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/klog/v2"
)

// defaults returns the settings of upstream's chart, with Gateway API on. The
// exception is ambient credentials, which stay off so that no issuer uses those
// of the machine that runs the tests.
func defaults() controller.ContextOptions {
	return controller.ContextOptions{
		IssuerOptions: controller.IssuerOptions{ClusterResourceNamespace: "cert-manager"},
		ConfigOptions: controller.ConfigOptions{EnableGatewayAPI: true},
		IngressShimOptions: controller.IngressShimOptions{
			DefaultIssuerKind:                 "Issuer",
			DefaultIssuerGroup:                "cert-manager.io",
			DefaultAutoCertificateAnnotations: []string{"kubernetes.io/tls-acme"},
		},
		ACMEOptions: controller.ACMEOptions{
			HTTP01SolverImage:                 "cert-manager-acmesolver", // Never pulled: the lab has no kubelet.
			HTTP01SolverResourceRequestCPU:    resource.MustParse("10m"),
			HTTP01SolverResourceRequestMemory: resource.MustParse("64Mi"),
			HTTP01SolverResourceLimitsCPU:     resource.MustParse("100m"),
			HTTP01SolverResourceLimitsMemory:  resource.MustParse("64Mi"),
			ACMEHTTP01SolverRunAsNonRoot:      true,
			DNS01CheckAuthoritative:           true,
			DNS01CheckRetryPeriod:             10 * time.Second,
		},
		CertificateOptions: controller.CertificateOptions{
			CopiedAnnotationPrefixes: []string{"*", "-kubectl.kubernetes.io/", "-fluxcd.io/", "-argocd.argoproj.io/"},
		},
	}
}

func main() {
	options := defaults()
	flag.StringVar(&options.Kubeconfig, "kubeconfig", "", "path of the kubeconfig")
	flag.BoolVar(&options.EnableOwnerRef, "enable-certificate-owner-ref", false,
		"make each Certificate the owner of its Secret")
	flag.IntVar(&options.MaxConcurrentChallenges, "max-concurrent-challenges", 60,
		"Challenges that may be processing at once")
	qps := flag.Float64("kube-api-qps", 20, "requests a second to the API server")
	flag.IntVar(&options.KubernetesAPIBurst, "kube-api-burst", 50, "requests at once to the API server")
	workers := flag.Int("concurrent-workers", 5, "workers per controller")
	shims := flag.Bool("shims", true, "make Certificates for annotated Ingresses, Gateways and ListenerSets")
	nameserver := flag.String("nameserver", "", "`host:port` of the only resolver to use")
	klog.InitFlags(nil)
	flag.Parse()
	options.KubernetesAPIQPS = float32(*qps)
	options.HTTP01SolverNameservers = []string{*nameserver}
	options.DNS01Nameservers = []string{*nameserver}
	// An issuer that names a real CA or DNS provider must not reach it.
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, *nameserver)
	}}

	names := []string{
		issuers.ControllerName, clusterissuers.ControllerName,
		trigger.ControllerName, keymanager.ControllerName, requestmanager.ControllerName,
		issuing.ControllerName, readiness.ControllerName, revisionmanager.ControllerName,
		approver.ControllerName,
		acmerequests.CRControllerName, carequests.CRControllerName, selfsignedrequests.CRControllerName,
		acmeorders.ControllerName, acmechallenges.ControllerName,
	}
	if *shims {
		names = append(names, ingressshim.ControllerName, gatewayshim.ControllerName)
		names = append(names, newerShims...)
	}
	if err := run(options, names, *workers); err != nil {
		fmt.Fprintln(os.Stderr, "cert-manager:", err)
		os.Exit(1)
	}
}

// run runs the named controllers until a signal arrives.
func run(options controller.ContextOptions, names []string, workers int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)

	if err := setNewerOptions(&options); err != nil {
		return err
	}
	factory, err := controller.NewContextFactory(ctx, options)
	if err != nil {
		return err
	}
	for _, name := range names {
		c, err := controller.Known()[name](factory)
		if err != nil {
			return fmt.Errorf("building controller %s: %w", name, err)
		}
		group.Go(func() error { return c.Run(workers, ctx) })
	}

	// The informers start last, once every controller has asked for its own.
	shared, err := factory.Build()
	if err != nil {
		return err
	}
	shared.SharedInformerFactory.Start(ctx.Done())
	shared.KubeSharedInformerFactory.Start(ctx.Done())
	shared.HTTP01ResourceMetadataInformersFactory.Start(ctx.Done())
	shared.GWShared.Start(ctx.Done())
	return group.Wait()
}
