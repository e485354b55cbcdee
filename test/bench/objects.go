package main

import (
	"fmt"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

const (
	tenantNamespaces    = 100
	capturedCertificate = "stuck"
)

// A world is the cluster of the captured request, with many tenants beside it.
// Issuer "bad" names a Gateway that is missing, and "good" one that is there.
type world struct {
	good, bad     *cmapi.ClusterIssuer
	solver, owner *gwapi.Gateway
}

func newWorld(l *lab.Lab) world {
	issuer := func(name string, solver cmacme.ACMEChallengeSolver) *cmapi.ClusterIssuer {
		return l.CA.ClusterIssuer(name, solver)
	}
	w := world{
		good: issuer("good", lab.GatewaySolver("edge", "solver")), bad: issuer("bad", lab.GatewaySolver("edge", "missing")),
		solver: lab.Gateway("edge", "solver", lab.HTTPListener()),
	}
	w.owner = lab.TenantGateway("stuck", "gw", w.bad, "stuck.test")
	w.owner.Spec.Listeners[0].TLS.CertificateRefs[0].Name = capturedCertificate
	w.owner.Annotations[workv1alpha2.WorkNameAnnotation] = "propagated" // as in the incident
	return w
}

func tenantNamespace(i int) string { return fmt.Sprint("tenants-", i%tenantNamespaces) }

func tenantHostname(i int) string { return fmt.Sprintf("shop.tenant%d.test", i) }

func (w world) tenantGateway(i int) *gwapi.Gateway {
	return lab.TenantGateway(tenantNamespace(i), fmt.Sprint("tenant-", i), w.good, tenantHostname(i))
}

func (w world) tenantCertificate(i int, gateway *gwapi.Gateway) *cmapi.Certificate {
	return lab.ShimCertificate(gateway, w.good, tenantHostname(i))
}
