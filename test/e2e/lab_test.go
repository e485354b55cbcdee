//go:build e2e

package e2e

import (
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

// TestLab checks the stand-ins that the other tests rely on, without certfence.
func TestLab(t *testing.T) {
	s := startSite(t, lab.CertManagerOptions{})

	// request asks for a certificate that is solved through a Gateway with the listener.
	request := func(t *testing.T, address string, listener gatewayv1.Listener) *cmapi.Certificate {
		t.Helper()
		namespace := newNamespace(t, s.Cluster)
		hostname := namespace + ".example.com"
		if address != "" {
			must(t, s.lab.Point(address, hostname))
		}
		issuer := s.lab.CA.Issuer(namespace, "acme", lab.GatewaySolver(namespace, "public"))
		certificate := lab.Certificate(namespace, issuer, hostname)
		create(t, s.Cluster, lab.Gateway(namespace, "public", listener), issuer, certificate)
		return certificate
	}

	for name, tt := range map[string]struct {
		address  string
		listener gatewayv1.Listener
		want     string
	}{
		"a name that points elsewhere gets 404":  {lab.ElsewhereAddress, lab.HTTPListener(), lab.StuckAt404},
		"a name that points nowhere fails DNS":   {"", lab.HTTPListener(), lab.StuckAtDNS},
		"a route with no HTTP listener gets 404": {lab.EdgeAddress, lab.HTTPSListener("*.example.com"), lab.StuckAt404},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			certificate := request(t, tt.address, tt.listener)
			eventually(t, s.ChallengeStuck(certificate.Namespace, certificate.Spec.DNSNames[0], tt.want))
		})
	}

	t.Run("a name at the edge is issued, and its order is counted", func(t *testing.T) {
		t.Parallel()
		certificate := request(t, lab.EdgeAddress, lab.HTTPListener())
		eventually(t, s.CertificateReady(certificate))
		// With a stale cache, cert-manager now and then places one Order twice.
		if s.lab.CA.Orders(certificate.Spec.DNSNames[0]) == 0 {
			t.Error("the CA saw no order")
		}
		filter := lab.WriteFilter{Verbs: []string{"create"}, Resource: "orders", Namespace: certificate.Namespace, User: lab.CertManagerUser}
		if len(writes(t, s.Cluster, filter)) == 0 {
			t.Error("the audit log does not show cert-manager creating the Order")
		}
	})

	t.Run("a ListenerSet solves for its own certificate", func(t *testing.T) {
		t.Parallel()
		namespace := newNamespace(t, s.Cluster)
		hostname := namespace + ".example.com"
		must(t, s.lab.Point(lab.EdgeAddress, hostname))

		gateway := lab.Gateway(namespace, "shared", lab.HTTPSListener("other.example.com"))
		gateway.Spec.AllowedListeners = &gatewayv1.AllowedListeners{
			Namespaces: &gatewayv1.ListenerNamespaces{From: new(gatewayv1.NamespacesFromSame)},
		}
		set := &gatewayv1.ListenerSet{ObjectMeta: lab.Meta(namespace, "web"), Spec: gatewayv1.ListenerSetSpec{
			ParentRef: gatewayv1.ParentGatewayReference{Name: "shared"},
			Listeners: []gatewayv1.ListenerEntry{gatewayv1.ListenerEntry(lab.HTTPListener()), gatewayv1.ListenerEntry(lab.HTTPSListener(hostname))},
		}}
		set.Annotations = map[string]string{cmapi.IngressIssuerNameAnnotationKey: "acme"}
		create(t, s.Cluster, s.lab.CA.Issuer(namespace, "acme", lab.GatewaySolver(namespace, "missing")), gateway, set)
		eventually(t, s.CertificateReady(lab.CertificateFor(namespace, hostname)))
	})

	t.Run("a Challenge goes with its Certificate", func(t *testing.T) {
		t.Parallel()
		certificate := request(t, lab.ElsewhereAddress, lab.HTTPListener())
		eventually(t, s.ChallengeStuck(certificate.Namespace, certificate.Spec.DNSNames[0], lab.StuckAt404))
		challenge, err := s.Challenge(t.Context(), certificate.Namespace, certificate.Spec.DNSNames[0])
		must(t, err)
		must(t, s.Delete(t.Context(), certificate))
		eventually(t, s.Lacks(challenge))
	})
}
