package lab

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
)

const (
	karmadaSystemNamespace  = "karmada-system"
	karmadaClusterNamespace = "karmada-cluster"
)

// karmada starts the programs that make a cluster into a Karmada control plane.
type karmada struct {
	*Cluster
	kubeconfig string   // for Karmada's own programs
	serving    *keyPair // for its webhook and aggregated API server
}

func (l *Lab) startKarmada(ctx context.Context, name string) (*Cluster, error) {
	const proxyUser = "front-proxy-client"
	proxy, err := l.newKeyPair(filepath.Join(name, "front-proxy"), proxyUser)
	if err != nil {
		return nil, err
	}
	c, err := l.StartCluster(ctx, name, ClusterOptions{WithoutCRDs: true, APIServerFlags: map[string]string{
		"proxy-client-cert-file":             proxy.certFile,
		"proxy-client-key-file":              proxy.keyFile,
		"requestheader-client-ca-file":       proxy.certFile,
		"requestheader-allowed-names":        proxyUser,
		"requestheader-username-headers":     "X-Remote-User",
		"requestheader-group-headers":        "X-Remote-Group",
		"requestheader-extra-headers-prefix": "X-Remote-Extra-",
	}})
	if err != nil {
		return nil, err
	}
	k := &karmada{Cluster: c}
	if err := k.prepare(ctx); err != nil {
		return nil, err
	}

	servers, serversCtx := errgroup.WithContext(ctx)
	servers.Go(func() error { return c.InstallCRDs(serversCtx, CertManagerCRDs, GatewayCRDs, KarmadaCRDs) })
	servers.Go(func() error { return k.startAggregatedAPIServer(serversCtx) })
	servers.Go(func() error { return k.startWebhook(serversCtx) })
	if err := servers.Wait(); err != nil {
		return nil, err
	}

	controllers, ctx := errgroup.WithContext(ctx)
	controllers.Go(func() error {
		_, err := k.startController(ctx, "karmada-scheduler")
		return err
	})
	controllers.Go(func() (err error) {
		c.karmada, err = k.startController(ctx, "karmada-controller-manager", "--cluster-status-update-frequency=2s",
			"--feature-gates=PropagationPolicyPreemption=true")
		return err
	})
	return c, controllers.Wait()
}

func (k *karmada) prepare(ctx context.Context) (err error) {
	if k.kubeconfig, err = k.administratorKubeconfig(ctx, karmadaSystemNamespace, "karmada"); err != nil {
		return err
	}
	if k.serving, err = k.lab.newKeyPair(filepath.Join(k.Name, "karmada"), "karmada-aggregated-apiserver.karmada-system.svc"); err != nil {
		return err
	}
	// Karmada lets members be reached as those, and only those, who have this permission.
	proxyAdmin := &rbacv1.ClusterRole{
		ObjectMeta: Meta("", "cluster-proxy-admin"),
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{clusterv1alpha1.GroupName}, Resources: []string{"clusters/proxy"}, Verbs: []string{"*"}}},
	}
	return k.CreateAll(ctx, Namespace(karmadaClusterNamespace), proxyAdmin,
		clusterRoleBinding(proxyAdmin.Name, proxyAdmin.Name, rbacv1.Subject{Kind: rbacv1.UserKind, Name: Admin}))
}

// startAggregatedAPIServer serves Cluster objects and the proxy to each member.
func (k *karmada) startAggregatedAPIServer(ctx context.Context) error {
	var e endpoint
	if err := reserve(&e); err != nil {
		return err
	}
	_, err := k.lab.startProcess(ctx, command{
		name: k.Name + "-karmada-aggregated-apiserver", program: "karmada-aggregated-apiserver",
		args: []string{
			"--kubeconfig=" + k.kubeconfig,
			"--authentication-kubeconfig=" + k.kubeconfig,
			"--authorization-kubeconfig=" + k.kubeconfig,
			"--etcd-servers=" + k.plane.Etcd.URL.String(),
			"--bind-address=" + loopback, "--secure-port=" + e.port(),
			"--tls-cert-file=" + k.serving.certFile, "--tls-private-key-file=" + k.serving.keyFile,
		},
		ready: answers(k.serving.client(), "https://"+e.String()+"/readyz"),
	})
	if err != nil {
		return err
	}
	err = k.applyUpstream(ctx, "karmada-aggregated-apiserver-apiservice.yaml",
		"karmada-aggregated-apiserver.karmada-system.svc.cluster.local", loopback,
		"  service:\n", "  service:\n    port: "+e.port()+"\n")
	if err != nil {
		return err
	}
	return Eventually(ctx, startTimeout, func(ctx context.Context) error { return k.List(ctx, &clusterv1alpha1.ClusterList{}) })
}

// startWebhook is not optional: it gives each policy the ID without which nothing is scheduled.
func (k *karmada) startWebhook(ctx context.Context) error {
	var e, health endpoint
	if err := reserve(&e, &health); err != nil {
		return err
	}
	_, err := k.lab.startProcess(ctx, command{
		name: k.Name + "-karmada-webhook", program: "karmada-webhook",
		args: []string{
			"--kubeconfig=" + k.kubeconfig,
			"--bind-address=" + loopback, "--secure-port=" + e.port(),
			"--cert-dir=" + filepath.Dir(k.serving.certFile),
			"--metrics-bind-address=0", "--health-probe-bind-address=" + health.String(),
		},
		ready: answers(k.serving.client(), "https://"+e.String()+"/readyz/"),
	})
	if err != nil {
		return err
	}
	return k.applyUpstream(ctx, "webhook-configuration.yaml",
		"karmada-webhook.karmada-system.svc:443", e.String(),
		"timeoutSeconds: 3", "timeoutSeconds: 30") // They fail closed, and the machine may be busy.
}

func (k *karmada) startController(ctx context.Context, program string, args ...string) (*Process, error) {
	var health endpoint
	if err := reserve(&health); err != nil {
		return nil, err
	}
	return k.lab.startProcess(ctx, command{
		name: k.Name + "-" + program, program: program,
		args: append(args, "--kubeconfig="+k.kubeconfig, "--leader-elect=false",
			"--metrics-bind-address=0", "--health-probe-bind-address="+health.String()),
		ready: answers(http.DefaultClient, "http://"+health.String()+"/healthz"),
	})
}

// applyUpstream applies one of Karmada's own manifests, with our CA bundle and
// these pairs of old and new text.
func (k *karmada) applyUpstream(ctx context.Context, name string, replacements ...string) error {
	path, err := k.lab.moduleFile(ctx, karmadaModule, filepath.Join("artifacts/deploy", name))
	if err != nil {
		return err
	}
	manifest, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	replacements = append(replacements, "{{caBundle}}", base64.StdEncoding.EncodeToString(k.serving.certPEM))
	if err := k.ApplyYAML(ctx, strings.NewReplacer(replacements...).Replace(string(manifest))); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
