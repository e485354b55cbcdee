//go:build integration

package integration

import (
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

// A tenant is a namespace with an ACME issuer, and a Gateway that asks it for one hostname.
type tenant struct {
	namespace, hostname string
	issuer              *cmapi.Issuer
	gateway             *gatewayv1.Gateway
}

// doomedTenant is the incident: the issuer solves through a Gateway that is not there.
func (s *site) doomedTenant(t *testing.T) *tenant {
	t.Helper()
	shop := newTenant(s.newNamespace(t))
	s.create(t, shop.issuer, shop.gateway)
	return shop
}

// healthyTenant has the solver's Gateway too.
func (s *site) healthyTenant(t *testing.T) *tenant {
	t.Helper()
	shop := s.doomedTenant(t)
	s.create(t, shop.solverGateway())
	return shop
}

// newTenant creates nothing.
func newTenant(namespace string) *tenant {
	hostname := namespace + ".example.com"
	issuer := sharedLab.CA.Issuer(namespace, "acme", lab.GatewaySolver(namespace, "public"))
	return &tenant{namespace: namespace, hostname: hostname, issuer: issuer, gateway: lab.TenantGateway(namespace, "web", issuer, hostname)}
}

func (shop *tenant) solverGateway() *gatewayv1.Gateway {
	return lab.Gateway(shop.namespace, "public", lab.HTTPListener())
}

// certificate is the one that the shim would make.
func (shop *tenant) certificate() *cmapi.Certificate {
	return lab.ShimCertificate(shop.gateway, shop.issuer, shop.hostname)
}

// orderFor creates the request of a Certificate that exists, and returns the Order that would follow.
func (s *site) orderFor(t *testing.T, certificate *cmapi.Certificate) *cmacme.Order {
	t.Helper()
	request := lab.RequestOf(certificate)
	s.create(t, request)
	return lab.OrderOf(certificate, request)
}
