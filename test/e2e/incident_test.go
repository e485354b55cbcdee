//go:build e2e

package e2e

import (
	"bytes"
	"testing"

	"github.com/certfence/certfence/test/lab"
)

func TestIncident(t *testing.T) {
	f := startFleet(t, lab.FleetOptions{})
	t.Log("up")
	const hostname = "shop.example.com"
	must(t, f.lab.Point(lab.EdgeAddress, hostname))
	issuer := f.lab.CA.ClusterIssuer("acme", lab.GatewaySolver("edge", "public"))
	gateway := lab.TenantGateway("shop", "web", issuer, hostname)
	create(t, f.ControlPlane, lab.Namespace("edge"), lab.Namespace("shop"), lab.Gateway("edge", "public", lab.HTTPListener()), issuer, gateway)
	issued, delivered := lab.SecretFor("shop", hostname), lab.SecretFor("shop", hostname)
	must(t, f.Propagate(t.Context(), issuer, gateway, issued))
	eventually(t, f.Member.ChallengeStuck("shop", hostname, lab.StuckAt404), f.ControlPlane.Has(issued), f.Member.Has(delivered))
	if !bytes.Equal(issued.Data["tls.crt"], delivered.Data["tls.crt"]) {
		t.Error("differs")
	}
}
