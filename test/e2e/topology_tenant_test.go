//go:build e2e

package e2e

import (
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

// A strandedTenant has an annotated Gateway, whose name is at the edge, and an
// Issuer whose solver names a Gateway that does not exist.
type strandedTenant struct {
	site                *site
	namespace, hostname string

	issuer  *cmapi.Issuer
	gateway *gatewayv1.Gateway
	// missing is the solver's Gateway. Creating it repairs the tenant.
	missing *gatewayv1.Gateway
	// certificate is for reading the shim's.
	certificate *cmapi.Certificate
}

// newStrandedTenant creates only the namespace, so that a test can adjust the rest.
func newStrandedTenant(t *testing.T, s *site) *strandedTenant {
	t.Helper()
	namespace := newNamespace(t, s.Cluster)
	hostname := namespace + ".example.com"
	must(t, s.lab.Point(lab.EdgeAddress, hostname))
	missing := lab.Gateway(namespace, "public", lab.HTTPListener())
	issuer := s.lab.CA.Issuer(namespace, "acme", lab.GatewaySolver(namespace, missing.Name))
	return &strandedTenant{
		site: s, namespace: namespace, hostname: hostname, issuer: issuer, missing: missing,
		gateway:     lab.TenantGateway(namespace, "web", issuer, hostname),
		certificate: lab.CertificateFor(namespace, hostname),
	}
}

// withUsableSolver gives the Issuer a solver for another name, whose Gateway
// exists. As a sibling could then issue, the action reject holds instead.
func (st *strandedTenant) withUsableSolver() *strandedTenant {
	acme := st.issuer.Spec.ACME
	acme.Solvers = append(acme.Solvers, lab.GatewaySolver(st.namespace, st.gateway.Name, "other.example.com"))
	return st
}

// asIfPropagated marks the Gateway as Karmada does. A local one is held in place
// of a rejection, while it is not known whether its Secret exists.
func (st *strandedTenant) asIfPropagated() *strandedTenant {
	st.gateway.Annotations[workv1alpha2.WorkNameAnnotation] = "stand-in"
	return st
}

// arrive creates the Issuer and the Gateway.
func (st *strandedTenant) arrive(t *testing.T) *strandedTenant {
	t.Helper()
	st.createIssuer(t)
	create(t, st.site.Cluster, st.gateway)
	return st
}

// arriveAsListenerSet is arrive with the listeners and the annotation on a
// ListenerSet, under a Gateway that has neither.
func (st *strandedTenant) arriveAsListenerSet(t *testing.T) *gatewayv1.ListenerSet {
	t.Helper()
	st.createIssuer(t)
	parent, set := splitIntoListenerSet(st.gateway)
	create(t, st.site.Cluster, parent, set)
	return set
}

func (st *strandedTenant) createIssuer(t *testing.T) {
	t.Helper()
	create(t, st.site.Cluster, st.issuer)
	eventually(t, st.site.IssuerReady(st.issuer))
}

// splitIntoListenerSet moves a Gateway's listeners, labels and annotations to a ListenerSet.
func splitIntoListenerSet(gateway *gatewayv1.Gateway) (parent *gatewayv1.Gateway, set *gatewayv1.ListenerSet) {
	parent = lab.Gateway(gateway.Namespace, gateway.Name, lab.HTTPSListener("parent.example.com"))
	parent.Spec.AllowedListeners = &gatewayv1.AllowedListeners{
		Namespaces: &gatewayv1.ListenerNamespaces{From: new(gatewayv1.NamespacesFromAll)},
	}
	set = &gatewayv1.ListenerSet{ObjectMeta: lab.Meta(gateway.Namespace, gateway.Name+"-listeners")}
	set.Labels, set.Annotations = gateway.Labels, gateway.Annotations
	set.Spec.ParentRef.Name = gatewayv1.ObjectName(parent.Name)
	for _, listener := range gateway.Spec.Listeners {
		set.Spec.Listeners = append(set.Spec.Listeners, gatewayv1.ListenerEntry(listener))
	}
	return parent, set
}
