//go:build integration

package integration

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/lab"
)

// inRepository runs a shell command in a new folder whose app.yaml has the objects, with bin/ on the PATH.
func inRepository(t *testing.T, command string, objects ...client.Object) (dir, output string, status int) {
	t.Helper()
	var manifests bytes.Buffer
	for _, object := range objects {
		object = object.DeepCopyObject().(client.Object)
		object.GetObjectKind().SetGroupVersionKind(cluster.KeyOf(object).Kind.GroupVersionKind())
		text, err := yaml.Marshal(object)
		must(t, err)
		fmt.Fprintf(&manifests, "---\n%s", text)
	}
	root, err := lab.Root()
	must(t, err)
	dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "app.yaml"), manifests.Bytes(), 0o600))
	cmd := exec.CommandContext(t.Context(), "bash", "-e", "-c", command)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + filepath.Join(root, "bin") + ":" + os.Getenv("PATH")}
	text, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(t, err)
	}
	return dir, string(text), cmd.ProcessState.ExitCode()
}

func TestCheckRecipeInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/check.md")
	must(t, err)
	_, recipe, _ := strings.Cut(string(manual), "```yaml\n")
	recipe, _, _ = strings.Cut(recipe, "```")
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct {
				Run  string
				With map[string]string
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(recipe), &workflow))
	// The steps before these two fetch the repository and the program.
	steps := workflow.Jobs["certfence"].Steps
	command, uploaded := steps[len(steps)-2].Run, steps[len(steps)-1].With["sarif_file"]

	const hostname = "recipe.test"
	must(t, sharedLab.DNS.Add(hostname+". A "+lab.EdgeAddress))
	issuer := sharedLab.CA.ClusterIssuer("acme", lab.GatewaySolver("edge", "public"))
	objects := []client.Object{issuer, lab.TenantGateway("shop", "web", issuer, hostname), lab.PolicyConfigMap("ci",
		fmt.Sprintf("preflight: {resolvers: [%q], edge: {addresses: [%s]}}", sharedLab.DNS.Addr(), lab.EdgeAddress))}
	for wantStatus, objects := range [][]client.Object{append(objects, lab.Gateway("edge", "public", lab.HTTPListener())), objects} {
		dir, output, status := inRepository(t, command, objects...)
		sarif, err := os.ReadFile(filepath.Join(dir, uploaded))
		annotated := bytes.Contains(sarif, []byte(`"ruleId": "GatewayNotFound"`)) && bytes.Contains(sarif, []byte(`"uri": "app.yaml"`))
		if err != nil || !json.Valid(sarif) || status != wantStatus || annotated != (wantStatus == 1) {
			t.Errorf("status %d, want %d: %v\n%s%s", status, wantStatus, err, output, sarif)
		}
	}
}

func TestCheckWithContext(t *testing.T) {
	s := member(t, "{version: 1, topology: {action: hold}}")
	edge, shop := s.newNamespace(t), s.newNamespace(t)
	listener := lab.HTTPListener()
	listener.Hostname = lab.HTTPSListener("old.test").Hostname
	solver := lab.Gateway(edge, "public", listener)
	issuer := sharedLab.CA.Issuer(shop, "acme", lab.GatewaySolver(edge, "public"))
	live := lab.TenantGateway(shop, "web", issuer, "old.test")
	s.create(t, solver, issuer, live, lab.Certificate(shop, issuer, "not-in-the-files.test"))
	s.create(t, lab.ShimCertificate(live, issuer, "old.test"))

	// This user may read the platform's objects, but Issuers and Certificates in one namespace only.
	account := &corev1.ServiceAccount{ObjectMeta: lab.Meta(shop, "ci")}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: shop, Name: account.Name}}
	listing := func(resources ...string) []rbacv1.PolicyRule {
		return []rbacv1.PolicyRule{{Verbs: []string{"list"}, APIGroups: []string{"*"}, Resources: resources}}
	}
	s.create(t, account,
		&rbacv1.Role{ObjectMeta: lab.Meta(shop, "ci"), Rules: listing("issuers", "certificates")},
		&rbacv1.RoleBinding{ObjectMeta: lab.Meta(shop, "ci"), Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "ci"}},
		&rbacv1.ClusterRole{ObjectMeta: lab.Meta("", shop), Rules: listing("namespaces", "gateways", "listenersets", "clusterissuers")},
		&rbacv1.ClusterRoleBinding{ObjectMeta: lab.Meta("", shop), Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: shop}})
	kubeconfigOf := func(name string) string {
		config, err := s.ServiceAccountConfig(t.Context(), shop, name)
		must(t, err)
		path, err := s.WriteKubeconfig(shop+name, config)
		must(t, err)
		return path
	}
	s.create(t, &corev1.ServiceAccount{ObjectMeta: lab.Meta(shop, "nobody")})

	unchanged, renamed := lab.TenantGateway(shop, "web", issuer, "old.test"), lab.TenantGateway(shop, "web", issuer, "old.test")
	renamed.Spec.Listeners[0].Hostname = lab.HTTPSListener("new.test").Hostname
	for name, tt := range map[string]struct {
		kubeconfig string
		files      []client.Object
		status     int
		want       []string
	}{
		"the cluster has the issuer and its Gateway": {s.Kubeconfig, []client.Object{unchanged}, 0, []string{"1 Certificate: 1 Pass"}},
		"the files' hostname counts, under the cluster's policy": {
			s.Kubeconfig, []client.Object{renamed}, 1, []string{"cannot solve new.test", "enforce would hold", "1 Certificate: 1 Fail"},
		},
		"the files' Gateway counts": {
			s.Kubeconfig, []client.Object{renamed, lab.Gateway(edge, "public", lab.HTTPListener())}, 0, []string{"1 Certificate: 1 Pass"},
		},
		"the least permissions": {
			kubeconfigOf("ci"), []client.Object{unchanged}, 0, []string{"1 Certificate: 1 Pass", "The Ingress objects of", "give it with --policy"},
		},
		"too few": {kubeconfigOf("nobody"), []client.Object{unchanged}, 2, []string{"cannot list the Namespace objects of", "forbidden"}},
	} {
		config, err := clientcmd.LoadFromFile(tt.kubeconfig)
		must(t, err)
		command := fmt.Sprintf("certfence check --role member -f . --kubeconfig %q --context %q", tt.kubeconfig, config.CurrentContext)
		_, output, status := inRepository(t, command, tt.files...)
		for _, want := range tt.want {
			if status != tt.status || !strings.Contains(output, want) {
				t.Errorf("%s: want status %d and %q, got %d and\n%s", name, tt.status, want, status, output)
			}
		}
	}
}
