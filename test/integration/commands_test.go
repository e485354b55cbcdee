//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/dnstest"
	"github.com/certfence/certfence/test/lab"
)

// A console runs shell commands with the project's tools on the path, in a folder of its own.
type console struct {
	root, dir, resolver string
}

func (c console) run(t *testing.T, kubeconfig, script string) (stdout string, status int) {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Stderr = c.dir, &stderr
	cmd.Env = []string{
		"PATH=" + filepath.Join(c.root, "bin") + ":" + os.Getenv("PATH"), "HOME=" + c.dir,
		"KUBECONFIG=" + kubeconfig, "RESOLVER=" + c.resolver,
	}
	output, err := cmd.Output()
	if cmd.ProcessState == nil || stderr.Len() > 0 {
		t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return string(output), cmd.ProcessState.ExitCode()
}

// snippet gives the shell block of a page that holds a phrase.
func (c console) snippet(t *testing.T, page, phrase string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(c.root, "docs", page))
	must(t, err)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		if strings.Contains(block[1], phrase) {
			return block[1]
		}
	}
	t.Fatalf("%s has no snippet with %q", page, phrase)
	return ""
}

// The cluster has no certfence and no cert-manager. The Challenge and the annotation are written as they would write them.
func TestScanAndExplainOnARealAPIServer(t *testing.T) {
	t.Parallel()
	const moved, held = "shop.example.com", "held.example.com"
	cluster, err := sharedLab.StartCluster(t.Context(), "commands", lab.ClusterOptions{})
	must(t, err)
	dns, err := dnstest.Start(held + ". A " + lab.ElsewhereAddress + "\n")
	must(t, err)
	t.Cleanup(dns.Close)
	root, err := lab.Root()
	must(t, err)
	shell := console{root: root, dir: t.TempDir(), resolver: dns.Addr()}

	issuer := &cmapi.ClusterIssuer{ObjectMeta: lab.Meta("", "acme")}
	issuer.Spec.ACME = &cmacme.ACMEIssuer{
		Server: "https://acme-v02.api.letsencrypt.org/directory", Solvers: []cmacme.ACMEChallengeSolver{lab.GatewaySolver("edge", "public")},
	}
	issuer.Spec.ACME.PrivateKey.Name = "account"
	heldCert := lab.Certificate("shop", issuer, held)
	heldCert.Annotations = map[string]string{"certfence.io/preflight-detail": `{"names":[{"name":"` + held + `","verdict":"Fail",` +
		`"reason":"PointsElsewhere","message":"moved","remedy":{"type":"A","name":"` + held + `","value":"` + lab.EdgeAddress + `"}}]}`}
	challenge := &cmacme.Challenge{ObjectMeta: lab.Meta("shop", "challenge"), Spec: cmacme.ChallengeSpec{
		DNSName: moved, Type: cmacme.ACMEChallengeTypeHTTP01, URL: issuer.Spec.ACME.Server,
		IssuerRef: lab.IssuerRef(issuer), Solver: issuer.Spec.ACME.Solvers[0],
	}}
	role := &rbacv1.Role{ObjectMeta: lab.Meta("shop", "tenant"), Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{"cert-manager.io", "acme.cert-manager.io", "gateway.networking.k8s.io", "", "events.k8s.io"},
		Resources: []string{"certificates", "challenges", "gateways", "events"}, Verbs: []string{"get", "list"},
	}}}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: lab.Meta("shop", "tenant"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "tenant"}},
	}
	settings := lab.PolicyConfigMap("edge", "preflight: {edge: {addresses: ["+lab.EdgeAddress+"]}}")
	for _, object := range []client.Object{
		lab.Namespace("shop"), lab.Namespace("edge"), lab.Namespace(settings.Namespace), settings, issuer, role, binding,
		lab.Gateway("edge", "public", lab.HTTPListener()), lab.Certificate("shop", issuer, moved), heldCert, challenge,
	} {
		must(t, client.IgnoreAlreadyExists(cluster.Create(t.Context(), object)))
	}

	t.Run("a dump, and kubectl's output, give what the cluster does, policy included", func(t *testing.T) {
		const scan = `certfence scan -o json --resolver "$RESOLVER" `
		live, _ := shell.run(t, cluster.Kubeconfig, scan)
		dumped, status := shell.run(t, cluster.Kubeconfig, `certfence dump east --resolver "$RESOLVER" >/dev/null; certfence scan -o json -f east`)
		fromKubectl, _ := shell.run(t, cluster.Kubeconfig, `kubectl get -A -o json --show-managed-fields `+
			`configmaps,namespaces,gateways,clusterissuers,certificates,challenges >east.json; `+scan+"-f east.json")
		want := []string{"NoSuchName " + lab.EdgeAddress, "PointsElsewhere " + lab.EdgeAddress}
		for _, output := range []string{live, dumped, fromKubectl} {
			if diff := cmp.Diff(want, reasonsAndRemedies(t, output)); diff != "" || status != 1 {
				t.Errorf("status %d (-want +got):\n%s", status, diff)
			}
		}
	})

	t.Run("the README's first lines install the command and scan the cluster", func(t *testing.T) {
		// A new GOPATH takes the command, and a policy sends its DNS to the test's server.
		local := lab.PolicyConfigMap("resolver", fmt.Sprintf("preflight: {resolvers: [%q]}", dns.Addr()))
		must(t, cluster.Create(t.Context(), local))
		cmd := exec.CommandContext(t.Context(), "bash", "-ec",
			`export GOMODCACHE="$(go env GOMODCACHE)"; export GOPATH="$1"; `+shell.snippet(t, "../README.md", "go install"), "", t.TempDir())
		cmd.Dir, cmd.Env = root, append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig, "GOBIN=")
		if output, err := cmd.CombinedOutput(); !strings.Contains(string(output), "PointsElsewhere: 1 Certificate not Ready") {
			t.Errorf("%v\n%s", err, output)
		}
	})

	t.Run("a tenant's own permissions are enough", func(t *testing.T) {
		kubeconfig, err := cluster.WriteKubeconfig("tenant", cluster.Config)
		must(t, err)
		shell.run(t, kubeconfig, "kubectl config set users.commands-tenant.act-as tenant")

		documented := strings.ReplaceAll(shell.snippet(t, "tenants.md", "certfence explain"), "\n", ` --resolver "$RESOLVER"`+"\n")
		for command := range strings.Lines(documented + `certfence explain ` + held + ` -n shop --resolver "$RESOLVER"`) {
			want := []string{"shop.example.com does not exist in DNS.", "Parent edge/public (out of sight)"}
			if strings.Contains(command, held) {
				want = []string{"Set this DNS record: type A, name " + held + ", value " + lab.EdgeAddress}
			}
			output, status := shell.run(t, kubeconfig, command)
			for _, phrase := range append(want, "first broken link", "(forbidden)", "ClusterIssuers, ") {
				if !strings.Contains(output, phrase) || status != 1 || strings.Contains(output, "NotFound") {
					t.Errorf("%s: want %q, and nothing taken for missing; got status %d:\n%s", command, phrase, status, output)
				}
			}
		}
		if output, status := shell.run(t, kubeconfig, `certfence scan --resolver "$RESOLVER" 2>&1`); status != 2 {
			t.Errorf("without -n, got status %d:\n%s", status, output)
		}
	})
}

func reasonsAndRemedies(t *testing.T, output string) (lines []string) {
	t.Helper()
	var report struct {
		Causes []struct {
			Reason   string
			Findings []struct{ Remedy struct{ Value string } }
		}
	}
	must(t, json.Unmarshal([]byte(output), &report))
	for _, cause := range report.Causes {
		lines = append(lines, cause.Reason+" "+cause.Findings[0].Remedy.Value)
	}
	return lines
}
