package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Where certfence is installed, and who it is to the API server.
const (
	CertfenceNamespace = "certfence"
	CertfenceUser      = "system:serviceaccount:certfence:certfence"
)

// A Role is a value of certfence's --role.
type Role string

// The roles.
const (
	Member       Role = "member"
	ControlPlane Role = "control-plane"
	Standalone   Role = "standalone"
)

// CertfenceOptions say how to install certfence.
type CertfenceOptions struct {
	Role Role
	// Policy, if any, is in force from the start. See [Certfence.SetPolicy].
	Policy string
	// Replicas is 1 if zero.
	Replicas int
	// ReadSecrets and PatchGateways are the chart's opt-in permissions.
	ReadSecrets, PatchGateways bool
	// Values are more of the chart's, each as for helm's --set.
	Values []string
	// Release installs the last release, with its own chart. `make test-e2e` builds it into bin/.release.
	Release bool
	// Args follow the Deployment's own, and so override them.
	Args []string
}

// Certfence is an installation of bin/certfence on one cluster.
type Certfence struct {
	Replicas []*Replica
	// URL is where the API server calls the webhooks: the balancer before the replicas.
	URL string
	// Kubeconfig is the path of the replicas' own, with the chart's ServiceAccount.
	Kubeconfig string

	cluster *Cluster
	args    []string
}

// StartCertfence installs config/chart and runs its Deployment's command under
// its ServiceAccount. It returns once the API server's calls are answered or,
// on a cluster without cert-manager's CRDs, once the replicas are ready.
func (c *Cluster) StartCertfence(ctx context.Context, options CertfenceOptions) (*Certfence, error) {
	f, err := c.InstallCertfence(ctx, options)
	if err != nil {
		return nil, err
	}
	return f, f.Start(ctx)
}

// InstallCertfence is [Cluster.StartCertfence] with no replica started yet.
func (c *Cluster) InstallCertfence(ctx context.Context, options CertfenceOptions) (*Certfence, error) {
	shipped, err := c.lab.renderInstallation(ctx, &options)
	if err != nil {
		return nil, err
	}
	f, address, err := c.newCertfence(shipped.pod, options)
	if err != nil {
		return nil, err
	}
	if err := shipped.redirectWebhooks(address); err != nil {
		return nil, err
	}
	if err := c.applyAll(ctx, shipped.objects); err != nil {
		return nil, err
	}
	if err := c.writeCertfenceKubeconfig(ctx); err != nil {
		return nil, err
	}
	return f, f.writeFirstPolicies(ctx, options.Policy)
}

// newCertfence prepares the replicas of a Pod, and gives the address of the balancer before them.
func (c *Cluster) newCertfence(pod corev1.PodSpec, options CertfenceOptions) (*Certfence, endpoint, error) {
	var none endpoint
	f := &Certfence{cluster: c, Kubeconfig: c.kubeconfigPath("certfence")}
	f.args = slices.Concat(pod.Containers[0].Args, []string{"--kubeconfig=" + f.Kubeconfig}, options.Args)
	name, program := "certfence", "certfence"
	if options.Release {
		name, program = "release", ".release/certfence"
	}
	// The kubelet would fill this in from the container's limit.
	var env []string
	if limit := pod.Containers[0].Resources.Limits.Memory(); !limit.IsZero() {
		env = append(env, fmt.Sprint("GOMEMLIMIT=", limit.Value()))
	}
	for range max(1, options.Replicas) {
		replica, err := c.lab.newReplica(fmt.Sprintf("%s-%s-%d", c.Name, name, c.replicas.Add(1)), program, f.args, env)
		if err != nil {
			return nil, none, err
		}
		f.Replicas = append(f.Replicas, replica)
	}
	balancer, err := c.lab.startBalancer(f.endpoints)
	if err != nil {
		return nil, none, err
	}
	f.URL = "https://" + balancer.endpoint.String()
	return f, balancer.endpoint, nil
}

func (c *Cluster) writeCertfenceKubeconfig(ctx context.Context) error {
	config, err := c.ServiceAccountConfig(ctx, CertfenceNamespace, "certfence")
	if err == nil {
		_, err = c.WriteKubeconfig("certfence", config)
	}
	return err
}

// Start starts every replica that is not running, all at once, and waits as [Cluster.StartCertfence] does.
func (f *Certfence) Start(ctx context.Context) error {
	group, groupCtx := errgroup.WithContext(ctx)
	for _, replica := range f.Replicas {
		if !replica.Running() {
			group.Go(func() error { return replica.Start(groupCtx) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_, err := f.cluster.IsObjectNamespaced(&cmapi.Certificate{})
	if meta.IsNoMatchError(err) {
		return nil
	}
	if err := Eventually(ctx, startTimeout, f.Admitting); err != nil {
		return f.Replicas[0].tether.explain(err)
	}
	return nil
}

// Admitting checks that the API server calls the webhooks and is answered. As
// a failed call admits too, it dry-runs a Certificate and reads the audit log.
func (f *Certfence) Admitting(ctx context.Context) error {
	probe := Certificate(CertfenceNamespace, SelfSignedIssuer("none"), "lab-probe.example.com")
	probe.Spec.IssuerRef.Group = "lab.certfence.io" // an external issuer leaves nothing to evaluate
	filter := WriteFilter{Resource: "certificates", Namespace: probe.Namespace, Name: probe.Name, Since: time.Now().Truncate(time.Microsecond)}
	if err := f.cluster.Create(ctx, probe, client.DryRunAll); err != nil {
		return err
	}
	var writes []Write
	err := Eventually(ctx, 5*time.Second, func(context.Context) (err error) {
		if writes, err = f.cluster.Writes(filter); err == nil && len(writes) == 0 {
			return errors.New("the dry run is not in the audit log")
		}
		return err
	})
	if err != nil {
		return err
	}
	if !writes[0].annotatedBy("mutation.webhook.admission.k8s.io/") || writes[0].FailedOpen() {
		return fmt.Errorf("certfence did not answer a dry run on %s: %v", f.cluster.Name, writes[0].Annotations)
	}
	return nil
}

// Metrics scrapes every running replica.
func (f *Certfence) Metrics(ctx context.Context) (Metrics, error) {
	var all Metrics
	for _, replica := range f.running() {
		metrics, err := replica.Metrics(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, metrics...)
	}
	return all, nil
}

func (f *Certfence) running() []*Replica {
	return slices.DeleteFunc(slices.Clone(f.Replicas), func(r *Replica) bool { return !r.Running() })
}

func (f *Certfence) endpoints() (ready []endpoint) {
	for _, replica := range f.Replicas {
		if replica.serving() {
			ready = append(ready, replica.webhook)
		}
	}
	return ready
}
