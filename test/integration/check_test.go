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
	"regexp"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/dnstest"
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

const prodCluster = `
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata: {name: letsencrypt}
spec:
  acme:
    server: https://acme-v02.api.letsencrypt.org/directory
    privateKeySecretRef: {name: account}
    solvers: [{http01: {ingress: {ingressClassName: nginx}}}]
`

// The shop's name suits each change in the manual, and the blog's suits none.
func TestWhatIfInTheManual(t *testing.T) {
	t.Parallel()
	prod, err := sharedLab.StartCluster(t.Context(), "prod", lab.ClusterOptions{})
	must(t, err)
	dns, err := dnstest.Start("shop.example.com. A 192.0.2.20\nblog.example.org. A " + lab.EdgeAddress +
		"\nblog.example.org. CAA 0 issue \"letsencrypt.org\"")
	must(t, err)
	defer dns.Close()
	issuer := &cmapi.ClusterIssuer{}
	must(t, yaml.Unmarshal([]byte(prodCluster), issuer))
	shop, blog := lab.Certificate("shop", issuer, "shop.example.com"), lab.Certificate("blog", issuer, "blog.example.org")
	policy := lab.PolicyConfigMap("00-fleet",
		fmt.Sprintf("preflight: {resolvers: [%q], edge: {addresses: [%s, 192.0.2.20]}}", dns.Addr(), lab.EdgeAddress))
	must(t, prod.CreateAll(t.Context(), lab.Namespace("shop"), lab.Namespace("blog"), lab.Namespace(policy.Namespace), issuer, shop, blog, policy))
	for _, cert := range []*cmapi.Certificate{shop, blog} {
		cert.Status = cmapi.CertificateStatus{
			Revision: new(1), NotBefore: new(metav1.Now()), NotAfter: &metav1.Time{Time: time.Now().AddDate(0, 0, 90)},
			Conditions: []cmapi.CertificateCondition{{Type: cmapi.CertificateConditionReady, Status: "True"}},
		}
		must(t, prod.Status().Update(t.Context(), cert))
	}
	config, err := clientcmd.LoadFromFile(prod.Kubeconfig)
	must(t, err)
	config.Contexts["prod"] = config.Contexts[config.CurrentContext]
	kubeconfig := filepath.Join(t.TempDir(), "config")
	must(t, clientcmd.WriteToFile(*config, kubeconfig))
	listener := lab.HTTPListener()
	listener.Hostname = lab.HTTPSListener("*.example.com").Hostname

	manual, err := os.ReadFile("../../docs/check.md")
	must(t, err)
	_, howTos, _ := strings.Cut(string(manual), "## What if?")
	blocks := regexp.MustCompile("(?s)```(?:sh|text)\n(.*?)```").FindAllStringSubmatch(howTos, -1)
	const changed = "prod has 2 Certificates that the files do not, and they change the verdict of 1"
	for command, want := range map[string]string{
		blocks[0][1]: blocks[1][1], blocks[2][1]: "Fail     blog/blog-example-org  CAAForbids", blocks[3][1]: "Fail     blog/blog-example-org  PointsElsewhere",
	} {
		setUp := fmt.Sprintf("export HOME=$PWD KUBECONFIG=%q COLUMNS=110; mv app.yaml gateway.yaml\n", kubeconfig)
		_, output, status := inRepository(t, setUp+command, lab.Gateway("edge", "public", listener))
		if status != 1 || !strings.HasPrefix(output, want) || !strings.Contains(output, changed) {
			t.Errorf("%s\ngave status %d and\n%s", command, status, output)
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
			s.Kubeconfig, []client.Object{renamed, lab.Gateway(edge, "public", lab.HTTPListener())}, 0,
			[]string{"not-in-the-files-test  Attachable, was Fail", "2 Certificates: 2 Pass"},
		},
		"the least permissions": {
			kubeconfigOf("ci"), []client.Object{unchanged}, 0, []string{"1 Certificate: 1 Pass", "The Ingresses of", "give it with --policy"},
		},
		"too few": {kubeconfigOf("nobody"), []client.Object{unchanged}, 2, []string{"cannot list the ", "forbidden"}},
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
