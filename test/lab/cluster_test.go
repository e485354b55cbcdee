//go:build e2e

package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestClusterRestartsAndChangesCRDs(t *testing.T) {
	ctx := t.Context()
	c, err := ForTest(t).StartCluster(ctx, "bare", ClusterOptions{WithoutCRDs: true})
	must(t, err)
	issuer := SelfSignedIssuer("kept")
	if err := c.Create(ctx, issuer); err == nil {
		t.Fatal("created an issuer without its CRD")
	}
	must(t, c.InstallCRDs(ctx, CertManagerCRDs, GatewayCRDs))
	must(t, c.Create(ctx, issuer))
	gateway := Gateway("default", "web", HTTPListener())
	must(t, c.Create(ctx, gateway))
	if !meta.IsStatusConditionTrue(gateway.Status.Conditions, "Accepted") {
		t.Errorf("a new Gateway has the status %+v, want it accepted", gateway.Status)
	}

	must(t, c.KillAPIServer())
	if err := c.Has(issuer)(ctx); err == nil {
		t.Fatal("the API server still answers")
	}
	must(t, c.StartAPIServer(ctx))
	must(t, c.Has(issuer)(ctx))

	must(t, c.RemoveCRDs(ctx, CertManagerCRDs))
	if err := c.Has(issuer)(ctx); !apierrors.IsNotFound(err) {
		t.Errorf("reading an issuer after its CRD was removed: %v, want not found", err)
	}
}

// The test runs itself in a child process, which starts a cluster and is then killed outright.
func TestNothingOutlivesItsOwner(t *testing.T) {
	const inChild = "LAB_TEST_CHILD"
	if os.Getenv(inChild) != "" {
		l := ForTest(t)
		c, err := l.StartCluster(t.Context(), "orphan", ClusterOptions{WithoutCRDs: true})
		must(t, err)
		fmt.Printf("%s\n%s\n%s", l.Dir, c.plane.Etcd.URL.Host, c.plane.APIServer.HostPort())
		must(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}

	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), inChild+"=1")
	output, err := child.Output()
	lines := strings.Split(string(output), "\n")
	if err == nil || child.ProcessState.Exited() || len(lines) != 3 {
		t.Fatalf("the child was not killed with its cluster up: %v\n%s", err, output)
	}

	dir, servers := lines[0], lines[1:]
	must(t, Eventually(t.Context(), 30*time.Second, func(context.Context) error {
		for _, address := range servers {
			if conn, err := net.Dial("tcp", address); err == nil {
				return errors.Join(fmt.Errorf("%s still listens", address), conn.Close())
			}
		}
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is still there", dir)
		}
		return nil
	}))
}
