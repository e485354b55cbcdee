//go:build node

package node

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"github.com/certfence/certfence/test/lab"
)

// patience allows for an emulated processor on a busy machine.
const patience = 15 * time.Minute

// A cluster is used as its operator would, through kubectl, helm and certfence.
type cluster struct {
	lab        *lab.Lab
	kubeconfig string
}

func TestChartUnderAKubelet(t *testing.T) { startCluster(t).runSteps(t) }

// runSteps stops at the first failure, since each step follows from the last.
func (c *cluster) runSteps(t *testing.T) {
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"install", c.install},
		{"enforce", c.enforce},
		{"an unready pod logs why", c.unready},
		{"uninstall", c.uninstall},
		{"upgrade from the last release", c.upgrade},
		{"switch to one's own certificate", c.ownCertificate},
		{"uninstall that too", c.uninstall},
	} {
		if !t.Run(step.name, step.run) {
			t.Log(c.try("kubectl", "describe", "pods"))
			t.Log(c.try("kubectl", "logs", "--selector", pods, "--prefix", "--tail=50"))
			return
		}
	}
}

const (
	pods      = "app.kubernetes.io/name=certfence"
	enforcing = "policy.topology.mode=enforce,policy.topology.controlPlaneIssuers={ClusterIssuer/acme}"
)

func (c *cluster) install(t *testing.T) {
	c.run(t, "kubectl", "apply", "-f", "config/member/namespace.yaml")
	c.run(t, "helm", "install", "certfence", "config/chart", "--set", "role=member")
	eventually(t, func() error {
		status := c.try("certfence", "status")
		if strings.Contains(status, "cannot reach") {
			t.Fatalf("a healthy install is blamed on the network:\n%s", status)
		}
		if !strings.Contains(status, "running") || strings.Contains(status, "has just started") {
			return fmt.Errorf("got %s", status)
		}
		return nil
	})
	c.awaitRunning(t)
	c.await(t, `(?m)^65532 +65532 +/certfence serve`, "kubectl", "get", "--raw", "/api/v1/nodes/node/proxy/logs/processes")
	c.awaitAdmission(t, "created")
}

func (c *cluster) enforce(t *testing.T) {
	c.helmUpgrade(t, "--reuse-values", "--set", enforcing)
	c.awaitAdmission(t, "denied the request: IssuedByControlPlane")
}

// unready also shows that the old pods keep enforcing while a rollout is stuck.
func (c *cluster) unready(t *testing.T) {
	c.run(t, "kubectl", "create", "serviceaccount", "powerless")
	c.run(t, "kubectl", "set", "serviceaccount", "deployment/certfence", "powerless")
	c.await(t, `not ready.*forbidden`, "kubectl", "logs", "--selector", pods, "--tail=-1")
	c.awaitAdmission(t, "denied the request: IssuedByControlPlane")
}

func (c *cluster) uninstall(t *testing.T) {
	c.run(t, "helm", "uninstall", "certfence")
	c.run(t, "kubectl", "delete", "namespace", "certfence", "--timeout", patience.String())
	c.await(t, "absent", "certfence", "status")
	c.awaitAdmission(t, "created")
}

func (c *cluster) upgrade(t *testing.T) {
	c.run(t, "kubectl", "apply", "-f", "config/member/namespace.yaml")
	c.run(t, "helm", "install", "certfence", bin(t, ".release/config/chart"), "--set", "role=member,"+enforcing)
	c.run(t, "kubectl", "rollout", "status", "deployment/certfence", "--timeout", patience.String())
	c.awaitAdmission(t, "denied the request: IssuedByControlPlane")
	c.helmUpgrade(t, "--reset-then-reuse-values")
	c.awaitAdmission(t, "denied the request: IssuedByControlPlane")
}

func (c *cluster) ownCertificate(t *testing.T) {
	chain, key, err := certutil.GenerateSelfSignedCertKey("certfence.certfence.svc", nil, nil)
	must(t, err)
	dir := t.TempDir()
	c.run(t, "kubectl", "create", "secret", "tls", "own", "--cert", write(t, dir, "tls.crt", chain), "--key", write(t, dir, "tls.key", key))
	c.helmUpgrade(t, "--reuse-values", "--set", "tls.secretName=own", "--set-file", "tls.caBundle="+filepath.Join(dir, "tls.crt"))

	bundles := c.run(t, "kubectl", "get", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "-o", "jsonpath={..caBundle}")
	if got := slices.Compact(strings.Fields(bundles)); !slices.Equal(got, []string{base64.StdEncoding.EncodeToString(chain)}) {
		t.Fatalf("every webhook should trust that certificate alone, got %q", got)
	}
	c.awaitAdmission(t, "denied the request: IssuedByControlPlane")
}

func (c *cluster) helmUpgrade(t *testing.T, flags ...string) {
	c.run(t, "helm", append([]string{"upgrade", "certfence", "config/chart"}, flags...)...)
	c.awaitRunning(t)
}

// awaitRunning waits until there are two pods, both ready and of this version, and status finds no fault.
func (c *cluster) awaitRunning(t *testing.T) {
	t.Helper()
	version := regexp.QuoteMeta(chartVersion(t, "../.."))
	c.run(t, "kubectl", "rollout", "status", "deployment/certfence", "--timeout", patience.String())
	c.await(t, `^(certfence:`+version+` true\n){2}$`, "kubectl", "get", "pods", "-o",
		`jsonpath={range .items[*]}{.spec.containers[0].image} {..ready}{"\n"}{end}`)
	c.await(t, `running +`+version, "certfence", "status")
}

const shimCertificate = `
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: shop}
spec: {secretName: shop, dnsNames: [shop.example.com], issuerRef: {kind: ClusterIssuer, name: acme}}
`

// awaitAdmission asks again and again, because an emulated pod may miss the timeout and so fail open.
func (c *cluster) awaitAdmission(t *testing.T, want string) {
	t.Helper()
	c.await(t, want, "kubectl", "create", "--namespace=default", "--dry-run=server", "--field-manager", lab.ShimManager,
		"-f", write(t, t.TempDir(), "certificate.yaml", []byte(shimCertificate)))
}

func (c *cluster) command(program string, args ...string) (string, error) {
	flags := []string{"--kubeconfig", c.kubeconfig}
	if program != "certfence" {
		flags = append(flags, "--namespace", lab.CertfenceNamespace)
	}
	return c.lab.Run(context.Background(), program, slices.Concat(args[:1], flags, args[1:])...)
}

func (c *cluster) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := c.command(program, args...)
	must(t, err)
	return output
}

// try returns the output, followed by the error if there is one.
func (c *cluster) try(program string, args ...string) string {
	output, err := c.command(program, args...)
	if err != nil {
		output += err.Error()
	}
	return output
}

// await repeats a command until its output matches the pattern.
func (c *cluster) await(t *testing.T, pattern, program string, args ...string) {
	t.Helper()
	eventually(t, func() error {
		if output := c.try(program, args...); !regexp.MustCompile(pattern).MatchString(output) {
			return fmt.Errorf("want %q from %s %q, got\n%s", pattern, program, args, output)
		}
		return nil
	})
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	must(t, lab.Eventually(t.Context(), patience, func(context.Context) error {
		time.Sleep(2 * time.Second) // Each attempt starts a process, and the machine needs the processor.
		return check()
	}))
}

func chartVersion(t *testing.T, source string) string {
	chart, err := os.ReadFile(filepath.Join(source, "config/chart/Chart.yaml"))
	must(t, err)
	return string(regexp.MustCompile(`appVersion: (.+)`).FindSubmatch(chart)[1])
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
