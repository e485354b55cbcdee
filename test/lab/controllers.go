package lab

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// CertManagerUser is who cert-manager's controllers are to the API server.
const CertManagerUser = "system:serviceaccount:cert-manager:cert-manager"

// CertManagerOptions adjust cert-manager. The zero value has all three shims on.
type CertManagerOptions struct {
	// WithoutShims makes no Certificates for annotated Ingresses, Gateways and ListenerSets.
	WithoutShims bool
	// OwnSecrets is --enable-certificate-owner-ref: a Secret goes when its Certificate does.
	OwnSecrets bool
	// ChallengeSlots is --max-concurrent-challenges, 60 if zero.
	ChallengeSlots int
	// QPS is --kube-api-qps, 20 if zero. Much more can starve the API server of a small machine.
	QPS int
}

// StartControllers starts both cert-manager and the garbage collector.
func (c *Cluster) StartControllers(ctx context.Context, options CertManagerOptions) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		_, err := c.StartCertManager(ctx, options)
		return err
	})
	group.Go(func() error {
		_, err := c.StartGarbageCollector(ctx)
		return err
	})
	return group.Wait()
}

// StartCertManager runs cert-manager's controllers, starts the CA if need be,
// and has the edge serve this cluster's challenges.
func (c *Cluster) StartCertManager(ctx context.Context, options CertManagerOptions) (*Process, error) {
	if err := c.lab.CA.start(ctx); err != nil {
		return nil, err
	}
	config, err := c.newAdministrator(ctx, "cert-manager", "cert-manager")
	if err != nil {
		return nil, err
	}
	kubeconfig, err := c.WriteKubeconfig("cert-manager", config)
	if err != nil {
		return nil, err
	}
	args := []string{
		"--kubeconfig=" + kubeconfig,
		"--nameserver=" + c.lab.natDNS,
		// Each self-check sleeps for 8 s in a worker, so with the usual 5 a large test would crawl.
		"--concurrent-workers=64",
		fmt.Sprint("--shims=", !options.WithoutShims),
		fmt.Sprint("--enable-certificate-owner-ref=", options.OwnSecrets),
	}
	if options.ChallengeSlots > 0 {
		args = append(args, fmt.Sprint("--max-concurrent-challenges=", options.ChallengeSlots))
	}
	if options.QPS > 0 {
		args = append(args, fmt.Sprint("--kube-api-qps=", options.QPS))
	}
	if err := c.lab.serveAtEdge(ctx, c); err != nil {
		return nil, err
	}
	return c.lab.startProcess(ctx, command{
		name: c.Name + "-cert-manager", program: "cert-manager", args: args,
		env:   []string{"HTTP_PROXY=http://" + c.lab.edge.endpoint.String()},
		ready: c.certManagerWorks,
	})
}

// certManagerWorks passes once cert-manager has acted on an issuer made for the purpose.
func (c *Cluster) certManagerWorks(ctx context.Context) error {
	probe := SelfSignedIssuer("lab-probe")
	if err := c.Ensure(ctx, probe); err != nil {
		return err
	}
	if err := c.IssuerReady(probe)(ctx); err != nil {
		return err
	}
	return c.Delete(ctx, probe)
}

// StartGarbageCollector runs kube-controller-manager's garbage collector and
// namespace controller. They notice CRDs installed later only after 30 s.
func (c *Cluster) StartGarbageCollector(ctx context.Context) (*Process, error) {
	config, err := c.newAdministrator(ctx, metav1.NamespaceSystem, "generic-garbage-collector")
	if err != nil {
		return nil, err
	}
	kubeconfig, err := c.WriteKubeconfig("kube-controller-manager", config)
	if err != nil {
		return nil, err
	}
	orphan := &corev1.ConfigMap{ObjectMeta: Meta(metav1.NamespaceSystem, "lab-probe")}
	orphan.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "gone", UID: uuid.NewUUID()}}
	if err := c.CreateAll(ctx, orphan); err != nil {
		return nil, err
	}
	return c.lab.startProcess(ctx, command{
		name: c.Name + "-kube-controller-manager", program: "kube-controller-manager",
		args: []string{
			"--kubeconfig=" + kubeconfig,
			"--controllers=garbage-collector-controller,namespace-controller",
			"--leader-elect=false", "--secure-port=0",
			"--kube-api-qps=200", "--kube-api-burst=400",
		},
		ready: c.Lacks(orphan),
	})
}
