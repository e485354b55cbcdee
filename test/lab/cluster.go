package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Admin is the user behind [Cluster.Config].
const Admin = "admin"

// Scheme knows the types of Kubernetes, cert-manager, Gateway API and Karmada.
var Scheme = newScheme()

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme,
		cmapi.AddToScheme, cmacme.AddToScheme, gatewayv1.Install,
		clusterv1alpha1.Install, policyv1alpha1.Install, workv1alpha1.Install, workv1alpha2.Install,
	)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}

// A Cluster is a kube-apiserver and its etcd. It has no nodes, and no
// controllers until some are started.
type Cluster struct {
	// WithWatch is an administrator's client. It reads live, without a cache.
	client.WithWatch

	Name string
	// Config is an administrator's, and Kubeconfig the path of a file with the same.
	Config     *rest.Config
	Kubeconfig string

	lab       *Lab
	plane     *envtest.ControlPlane
	apiServer *tether
	karmada   *Process // its controller manager, on a control plane
	// replicas numbers those of certfence, since it may be installed again.
	replicas atomic.Int32
}

// ClusterOptions adjust a cluster. The zero value suits most tests.
type ClusterOptions struct {
	// WithoutCRDs leaves out the CRDs of cert-manager and Gateway API.
	WithoutCRDs bool
	// APIServerFlags are added to kube-apiserver's, by name without the dashes.
	APIServerFlags map[string]string
	// Addresses are named by the API server's certificate, besides loopback.
	Addresses []net.IP
}

// StartCluster starts a cluster under a name that is unique in the lab.
func (l *Lab) StartCluster(ctx context.Context, name string, options ClusterOptions) (*Cluster, error) {
	c := &Cluster{Name: name, lab: l}
	if err := c.configure(options); err != nil {
		return nil, fmt.Errorf("configuring cluster %s: %w", name, err)
	}
	if err := interruptibly(ctx, c.plane.Start); err != nil {
		return nil, c.apiServer.explain(err)
	}
	if err := c.connect(ctx); err != nil {
		return nil, fmt.Errorf("connecting to cluster %s: %w", name, err)
	}
	if options.WithoutCRDs {
		return c, nil
	}
	return c, c.InstallCRDs(ctx, CertManagerCRDs, GatewayCRDs)
}

func (c *Cluster) configure(options ClusterOptions) error {
	etcd, err := c.lab.newTether(c.Name+"-etcd", "etcd")
	if err != nil {
		return err
	}
	if c.apiServer, err = c.lab.newTether(c.Name+"-kube-apiserver", "kube-apiserver"); err != nil {
		return err
	}
	var etcdEndpoint, apiEndpoint endpoint
	if err := reserve(&etcdEndpoint, &apiEndpoint); err != nil {
		return err
	}
	dir := filepath.Join(c.lab.Dir, c.Name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	auditPolicyFile, err := c.lab.writeFile(filepath.Join(c.Name, "audit-policy.yaml"), []byte(auditPolicy))
	if err != nil {
		return err
	}

	c.plane = &envtest.ControlPlane{
		Etcd: &envtest.Etcd{
			Path: etcd.path, Out: etcd.log, Err: etcd.log, StartTimeout: startTimeout,
			URL:     &url.URL{Scheme: "http", Host: etcdEndpoint.String()},
			DataDir: filepath.Join(dir, "etcd"),
		},
		APIServer: &envtest.APIServer{
			Path: c.apiServer.path, Out: c.apiServer.log, Err: c.apiServer.log, StartTimeout: startTimeout,
			SecureServing: envtest.SecureServing{ListenAddr: envtest.ListenAddr{Address: loopback, Port: apiEndpoint.port()}},
			CertDir:       dir,
		},
	}
	c.plane.Etcd.Configure().
		Set("unsafe-no-fsync", "true").
		// The API server cannot ask etcd 3.4 for progress, and without any, a
		// watch of a quiet resource from "now" times out.
		Set("experimental-watch-progress-notify-interval", "1s")
	flags := c.plane.APIServer.Configure().
		Set("advertise-address", loopback).
		Set("endpoint-reconciler-type", "none").                 // it refuses a loopback address
		Set("service-cluster-ip-range", "10.0.0.0/16").          // every Challenge takes a Service
		Set("feature-gates", "SizeBasedListCostEstimate=false"). // it polls for the same progress
		Set("audit-policy-file", auditPolicyFile).
		Set("audit-log-path", c.auditLog())
	for name, value := range options.APIServerFlags {
		flags.Set(name, value)
	}
	if len(options.Addresses) > 0 {
		return c.certify(options.Addresses)
	}
	return nil
}

// certify writes the API server's certificate. envtest then makes no keys, so this one signs tokens too.
func (c *Cluster) certify(addresses []net.IP) error {
	chain, key, err := certutil.GenerateSelfSignedCertKey(loopback, addresses, nil)
	if err != nil {
		return err
	}
	_, chainErr := c.lab.writeFile(filepath.Join(c.Name, "apiserver.crt"), chain)
	keyFile, keyErr := c.lab.writeFile(filepath.Join(c.Name, "apiserver.key"), key)
	c.plane.APIServer.CA = chain
	c.plane.APIServer.Configure().Set("service-account-key-file", keyFile).Set("service-account-signing-key-file", keyFile)
	return errors.Join(chainErr, keyErr)
}

func (c *Cluster) connect(ctx context.Context) error {
	admin, err := c.plane.AddUser(
		envtest.User{Name: Admin, Groups: []string{"system:masters"}},
		&rest.Config{QPS: -1, WarningHandler: rest.NoWarnings{}},
	)
	if err != nil {
		return err
	}
	c.Config = admin.Config()
	if c.Kubeconfig, err = c.WriteKubeconfig(Admin, c.Config); err != nil {
		return err
	}
	if c.WithWatch, err = client.NewWithWatch(c.Config, client.Options{Scheme: Scheme}); err != nil {
		return err
	}
	return c.waitForAPIServer(ctx)
}

func (c *Cluster) waitForAPIServer(ctx context.Context) error {
	httpClient, err := rest.HTTPClientFor(c.Config)
	if err != nil {
		return err
	}
	return Eventually(ctx, startTimeout, answers(httpClient, c.url()+"/readyz"))
}

func (c *Cluster) url() string { return "https://" + c.plane.APIServer.HostPort() }

// KillAPIServer kills kube-apiserver and leaves etcd running.
func (c *Cluster) KillAPIServer() error { return c.apiServer.kill() }

// StartAPIServer follows [Cluster.KillAPIServer]. The address, the data and
// all credentials are as before.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	if err := interruptibly(ctx, c.plane.APIServer.Start); err != nil {
		return c.apiServer.explain(err)
	}
	return c.waitForAPIServer(ctx)
}

// Kubectl runs kubectl as the administrator. See [Lab.Run].
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	return c.lab.Run(ctx, "kubectl", append([]string{"--kubeconfig", c.Kubeconfig}, args...)...)
}

// Helm runs helm as the administrator. See [Lab.Run].
func (c *Cluster) Helm(ctx context.Context, args ...string) (string, error) {
	return c.lab.Run(ctx, "helm", append([]string{"--kubeconfig", c.Kubeconfig}, args...)...)
}

// interruptibly gives up on one of envtest's calls, which take no context.
// Closing the lab then ends whatever the call started.
func interruptibly(ctx context.Context, call func() error) error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
