package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const credentialLifetime = 30 * 24 * time.Hour

// ServiceAccountConfig returns a configuration with a token of an existing ServiceAccount.
func (c *Cluster) ServiceAccountConfig(ctx context.Context, namespace, name string) (*rest.Config, error) {
	account := &corev1.ServiceAccount{ObjectMeta: Meta(namespace, name)}
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(credentialLifetime.Seconds()))},
	}
	if err := c.SubResource("token").Create(ctx, account, request); err != nil {
		return nil, fmt.Errorf("requesting a token for %s/%s: %w", namespace, name, err)
	}
	config := rest.AnonymousClientConfig(c.Config)
	config.BearerToken = request.Status.Token
	return config, nil
}

// WriteKubeconfig saves a configuration for this cluster under a user's name,
// and returns the file's path. Its context is named after the cluster.
func (c *Cluster) WriteKubeconfig(user string, config *rest.Config) (string, error) {
	content, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: c.Name,
		Contexts:       map[string]*clientcmdapi.Context{c.Name: {Cluster: c.Name, AuthInfo: c.Name + "-" + user}},
		Clusters:       map[string]*clientcmdapi.Cluster{c.Name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{c.Name + "-" + user: {
			Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData,
		}},
	})
	if err != nil {
		return "", err
	}
	path := c.kubeconfigPath(user)
	return path, os.WriteFile(path, content, 0o600)
}

func (c *Cluster) kubeconfigPath(user string) string {
	return filepath.Join(c.lab.Dir, c.Name, user+".kubeconfig")
}

// newAdministrator creates a ServiceAccount that may do anything, for a
// component whose own RBAC is not under test.
func (c *Cluster) newAdministrator(ctx context.Context, namespace, name string) (*rest.Config, error) {
	err := c.Ensure(ctx,
		localNamespace(namespace),
		&corev1.ServiceAccount{ObjectMeta: Meta(namespace, name)},
		clusterRoleBinding(name, "cluster-admin", rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}),
	)
	if err != nil {
		return nil, err
	}
	return c.ServiceAccountConfig(ctx, namespace, name)
}

func clusterRoleBinding(name, role string, subject rbacv1.Subject) *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{subject},
	}
}
