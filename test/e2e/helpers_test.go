//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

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

// shareIssuer creates the Gateway edge/public on the control plane alone, and
// propagates a ClusterIssuer that solves through it.
func (f *fleet) shareIssuer(t *testing.T) *cmapi.ClusterIssuer {
	t.Helper()
	issuer := f.lab.CA.ClusterIssuer("acme", lab.GatewaySolver("edge", "public"))
	create(t, f.ControlPlane, lab.Namespace("edge"), lab.Gateway("edge", "public", lab.HTTPListener()), issuer)
	must(t, f.Propagate(t.Context(), issuer))
	eventually(t, f.Member.IssuerReady(issuer), f.ControlPlane.IssuerReady(issuer))
	return issuer
}

// addTenant propagates an annotated Gateway, but not its Secrets, in a new namespace.
func (f *fleet) addTenant(t *testing.T, issuer cmapi.GenericIssuer, hostnames ...string) *gatewayv1.Gateway {
	t.Helper()
	gateway := lab.TenantGateway(newNamespace(t, f.ControlPlane), "web", issuer, hostnames...)
	create(t, f.ControlPlane, gateway)
	must(t, f.Propagate(t.Context(), gateway))
	return gateway
}

// denied checks that a webhook has refused to let cert-manager create such a resource in the namespace.
func denied(c *lab.Cluster, resource, namespace string) lab.Check {
	return func(context.Context) error {
		attempts, err := c.Writes(lab.WriteFilter{Verbs: []string{"create"}, Resource: resource, Namespace: namespace, User: lab.CertManagerUser})
		if err != nil || slices.ContainsFunc(attempts, lab.Write.Denied) {
			return err
		}
		return fmt.Errorf("none of %d attempts to create %s was denied", len(attempts), resource)
	}
}
