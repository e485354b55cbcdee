package lab

import (
	"context"
	"fmt"
	"strings"

	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Fleet is a Karmada control plane and one or two members. Each runs
// cert-manager and the garbage collector.
type Fleet struct {
	// Member is "member1", in push mode.
	ControlPlane, Member *Cluster
	// SecondMember is "member2". It is nil unless the options ask for it.
	SecondMember *Cluster
}

// FleetOptions adjust a fleet.
type FleetOptions struct {
	// Member applies to both members.
	ControlPlane, Member CertManagerOptions
	// SecondMember, if set, adds a member that joins in this mode.
	SecondMember clusterv1alpha1.ClusterSyncMode
}

// StartFleet starts the cluster "control-plane" and its members, and joins them.
func (l *Lab) StartFleet(ctx context.Context, options FleetOptions) (*Fleet, error) {
	f := &Fleet{}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if f.ControlPlane, err = l.startKarmada(groupCtx, "control-plane"); err != nil {
			return err
		}
		return f.ControlPlane.StartControllers(groupCtx, options.ControlPlane)
	})
	group.Go(func() (err error) {
		f.Member, err = l.startMember(groupCtx, "member1", options.Member)
		return err
	})
	if options.SecondMember != "" {
		group.Go(func() (err error) {
			f.SecondMember, err = l.startMember(groupCtx, "member2", options.Member)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	joins, ctx := errgroup.WithContext(ctx)
	joins.Go(func() error { return f.Join(ctx, f.Member) })
	switch options.SecondMember {
	case clusterv1alpha1.Push:
		joins.Go(func() error { return f.Join(ctx, f.SecondMember) })
	case clusterv1alpha1.Pull:
		joins.Go(func() error { return f.Register(ctx, f.SecondMember) })
	}
	return f, joins.Wait()
}

func (l *Lab) startMember(ctx context.Context, name string, options CertManagerOptions) (*Cluster, error) {
	member, err := l.StartCluster(ctx, name, ClusterOptions{})
	if err != nil {
		return nil, err
	}
	return member, member.StartControllers(ctx, options)
}

// Register joins a cluster in pull mode by running karmada-agent, and waits until it is Ready.
// The agent reports no credentials, so the cluster proxy cannot reach this member.
func (f *Fleet) Register(ctx context.Context, member *Cluster) error {
	name := "karmada-agent-" + member.Name
	local, err := member.administratorKubeconfig(ctx, karmadaSystemNamespace, name)
	if err != nil {
		return err
	}
	remote, err := f.ControlPlane.administratorKubeconfig(ctx, karmadaSystemNamespace, name)
	if err != nil {
		return err
	}
	_, err = member.lab.startProcess(ctx, command{
		name: member.Name + "-karmada-agent", program: "karmada-agent",
		args: []string{
			"--kubeconfig=" + local, "--karmada-kubeconfig=" + remote, "--cluster-name=" + member.Name,
			"--report-secrets=None", "--leader-elect=false", "--cluster-status-update-frequency=2s",
			"--metrics-bind-address=0", "--health-probe-bind-address=0",
		},
		ready: f.memberReady(member),
	})
	return err
}

// StopKarmada kills the controller that writes to members. What it has delivered stays there.
func (f *Fleet) StopKarmada(ctx context.Context) error { return f.ControlPlane.karmada.Kill(ctx) }

// administratorKubeconfig makes an administrator, and returns the path of its kubeconfig.
func (c *Cluster) administratorKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	config, err := c.newAdministrator(ctx, namespace, name)
	if err != nil {
		return "", err
	}
	return c.WriteKubeconfig(name, config)
}

func (f *Fleet) memberReady(member *Cluster) Check {
	return func(ctx context.Context) error {
		cluster := &clusterv1alpha1.Cluster{ObjectMeta: Meta("", member.Name)}
		if err := f.ControlPlane.Has(cluster)(ctx); err != nil {
			return err
		}
		if !meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1alpha1.ClusterConditionReady) {
			return fmt.Errorf("cluster %s is not Ready: %+v", member.Name, cluster.Status.Conditions)
		}
		return nil
	}
}

// Kubeconfig writes a kubeconfig with an administrator's context for each
// cluster, named after it, and returns its path. The control plane's is current.
func (f *Fleet) Kubeconfig() (string, error) {
	files := []string{f.ControlPlane.Kubeconfig, f.Member.Kubeconfig}
	if f.SecondMember != nil {
		files = append(files, f.SecondMember.Kubeconfig)
	}
	merged, err := (&clientcmd.ClientConfigLoadingRules{Precedence: files}).Load()
	if err != nil {
		return "", err
	}
	path := f.ControlPlane.kubeconfigPath("fleet")
	return path, clientcmd.WriteToFile(*merged, path)
}

// Join does what `karmadactl join` does for one more cluster, and waits until
// it is Ready and answers through the cluster proxy.
func (f *Fleet) Join(ctx context.Context, member *Cluster) error {
	pusher, err := member.newAdministrator(ctx, karmadaClusterNamespace, "karmada-"+member.Name)
	if err != nil {
		return err
	}
	// Karmada grants this account its permissions itself.
	const impersonatorName = "karmada-impersonator"
	if err := member.CreateAll(ctx, &corev1.ServiceAccount{ObjectMeta: Meta(karmadaClusterNamespace, impersonatorName)}); err != nil {
		return err
	}
	impersonator, err := member.ServiceAccountConfig(ctx, karmadaClusterNamespace, impersonatorName)
	if err != nil {
		return err
	}

	pusherSecret := credentialSecret(member.Name, pusher)
	impersonatorSecret := credentialSecret(member.Name+"-impersonator", impersonator)
	cluster := &clusterv1alpha1.Cluster{
		ObjectMeta: Meta("", member.Name),
		Spec: clusterv1alpha1.ClusterSpec{
			SyncMode:              clusterv1alpha1.Push,
			APIEndpoint:           member.url(),
			SecretRef:             &clusterv1alpha1.LocalSecretReference{Namespace: karmadaClusterNamespace, Name: pusherSecret.Name},
			ImpersonatorSecretRef: &clusterv1alpha1.LocalSecretReference{Namespace: karmadaClusterNamespace, Name: impersonatorSecret.Name},
		},
	}
	if err := f.ControlPlane.CreateAll(ctx, pusherSecret, impersonatorSecret, cluster); err != nil {
		return err
	}

	proxy := f.ProxyConfig(member)
	proxyClient, err := rest.HTTPClientFor(proxy)
	if err != nil {
		return err
	}
	return Eventually(ctx, startTimeout, func(ctx context.Context) error {
		if err := f.memberReady(member)(ctx); err != nil {
			return err
		}
		return answers(proxyClient, proxy.Host+"/api/v1/namespaces")(ctx)
	})
}

func credentialSecret(name string, config *rest.Config) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: Meta(karmadaClusterNamespace, name),
		Data: map[string][]byte{
			clusterv1alpha1.SecretCADataKey: config.CAData,
			clusterv1alpha1.SecretTokenKey:  []byte(config.BearerToken),
		},
	}
}

// ProxyConfig reaches a member as the control plane's administrator, through Karmada's cluster proxy.
func (f *Fleet) ProxyConfig(member *Cluster) *rest.Config {
	config := rest.CopyConfig(f.ControlPlane.Config)
	config.Host = f.ControlPlane.url() + "/apis/cluster.karmada.io/v1alpha1/clusters/" + member.Name + "/proxy"
	return config
}

// Propagate creates a policy that sends each object to every member, whether
// or not it exists yet. A namespaced object with no name stands for all of its
// kind in that namespace. Karmada copies the Namespaces themselves unasked.
func (f *Fleet) Propagate(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		gvk, err := f.ControlPlane.GroupVersionKindFor(object)
		if err != nil {
			return err
		}
		name := strings.TrimSuffix(strings.ToLower(gvk.Kind)+"-"+object.GetName(), "-")
		spec := policyv1alpha1.PropagationSpec{ResourceSelectors: []policyv1alpha1.ResourceSelector{{
			APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Name: object.GetName(),
		}}}
		var policy client.Object = &policyv1alpha1.PropagationPolicy{ObjectMeta: Meta(object.GetNamespace(), name), Spec: spec}
		if object.GetNamespace() == "" {
			policy = &policyv1alpha1.ClusterPropagationPolicy{ObjectMeta: Meta("", name), Spec: spec}
		}
		if err := f.ControlPlane.CreateAll(ctx, policy); err != nil {
			return err
		}
	}
	return nil
}
