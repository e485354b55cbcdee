//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/certfence/certfence/test/lab"
)

// runCertfence runs a command against the control plane, 100 columns wide.
func (f *fleet) runCertfence(ctx context.Context, args ...string) (stdout, stderr string, status int) {
	root, err := lab.Root()
	if err != nil {
		return "", err.Error(), -1
	}
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(ctx, filepath.Join(root, "bin", "certfence"), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"KUBECONFIG=" + f.ControlPlane.Kubeconfig, "COLUMNS=100"}, &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		return "", err.Error(), -1
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// certfence runs a command, and expects an exit status and a quiet standard error.
func (f *fleet) certfence(t *testing.T, want int, args ...string) string {
	t.Helper()
	stdout, stderr, status := f.runCertfence(t.Context(), args...)
	if status != want || stderr != "" {
		t.Fatalf("certfence %v: status %d, want %d and a quiet standard error\n%s%s", args, status, want, stdout, stderr)
	}
	return stdout
}

// commandPrints checks that a command prints a phrase, whatever its exit status.
func (f *fleet) commandPrints(phrase string, args ...string) lab.Check {
	return func(ctx context.Context) error {
		stdout, stderr, status := f.runCertfence(ctx, args...)
		if strings.Contains(unwrapped(stdout+stderr), phrase) {
			return nil
		}
		time.Sleep(time.Second) // a run costs too much to repeat at the usual pace
		return fmt.Errorf("certfence %v (status %d) did not print %q:\n%s%s", args, status, phrase, stdout, stderr)
	}
}

func mentions(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(unwrapped(text), unwrapped(phrase)) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

type scanReport struct {
	Clusters    []struct{ Name, Unknown string }
	NotLookedAt []string
	Causes      []struct {
		Verdict, Problem, Reason, Who string
		Findings                      []struct {
			Cluster   string
			HoldsSlot bool
		}
	}
}

func (f *fleet) scan(t *testing.T, status int, args ...string) (report scanReport) {
	t.Helper()
	args = append([]string{"scan", "-o", "json", "--resolver", f.lab.DNS.Addr()}, args...)
	must(t, json.Unmarshal([]byte(f.certfence(t, status, args...)), &report))
	return report
}

func (r scanReport) causes() (lines []string) {
	for _, c := range r.Causes {
		slots := 0
		for _, f := range c.Findings {
			if f.HoldsSlot {
				slots++
			}
		}
		lines = append(lines, fmt.Sprintf("%s %s %s %s: %d on %s, %d slots", c.Verdict, c.Problem, c.Reason, c.Who, len(c.Findings), c.Findings[0].Cluster, slots))
	}
	return lines
}

// dump saves a cluster with kubectl.
func dump(t *testing.T, c *lab.Cluster, more ...string) (path string) {
	t.Helper()
	const kinds = "namespaces,gateways,listenersets,clusterissuers,issuers,certificates,certificaterequests,orders,challenges"
	text, err := c.Kubectl(t.Context(), "get", strings.Join(append(more, kinds), ","), "-A", "-o", "json", "--show-managed-fields")
	must(t, err)
	path = filepath.Join(t.TempDir(), c.Name+".json")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// unwrapped joins the lines that a report was wrapped into.
func unwrapped(report string) string { return strings.Join(strings.Fields(report), " ") }
