//go:build e2e

package e2e

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

// patience is for steps whose speed is not under test. An issuance takes 11 s on an idle machine.
const patience = 90 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for each check in turn.
func eventually(t *testing.T, checks ...lab.Check) {
	t.Helper()
	for _, check := range checks {
		within(t, patience, check)
	}
}

func within(t *testing.T, timeout time.Duration, check lab.Check) {
	t.Helper()
	must(t, lab.Eventually(t.Context(), timeout, check))
}

func consistently(t *testing.T, period time.Duration, check lab.Check) {
	t.Helper()
	must(t, lab.Consistently(t.Context(), period, check))
}

func create(t *testing.T, c *lab.Cluster, objects ...client.Object) {
	t.Helper()
	must(t, c.CreateAll(t.Context(), objects...))
}

// newNamespace creates a namespace for one test and returns its name, which
// also makes hostnames and ClusterIssuers unique.
func newNamespace(t *testing.T, c *lab.Cluster) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	create(t, c, namespace)
	t.Logf("namespace %s", namespace.Name)
	return namespace.Name
}

// writes reads the cluster's audit log.
func writes(t *testing.T, c *lab.Cluster, filter lab.WriteFilter) []lab.Write {
	t.Helper()
	found, err := c.Writes(filter)
	must(t, err)
	return found
}
