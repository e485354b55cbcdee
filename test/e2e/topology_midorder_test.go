//go:build e2e

package e2e

import (
	"testing"

	"k8s.io/utils/ptr"

	"github.com/certfence/certfence/test/lab"
)

// TestTopologyYieldsToASecretThatArrivesInMidOrder has a member redirect, under the default permissions,
// and then has Karmada deliver the Secret. The order that is under way cannot be stopped, so the member
// overwrites the Secret once. Karmada puts its own back, and the member must leave it at that.
func TestTopologyYieldsToASecretThatArrivesInMidOrder(t *testing.T) {
	f := startFleet(t, lab.FleetOptions{})
	issuer := f.shareIssuer(t)
	local := f.lab.CA.ClusterIssuer("local", lab.GatewaySolver("local", "public"))
	create(t, f.Member, lab.Namespace("local"), lab.Gateway("local", "public", lab.HTTPListener()), local)

	targets := []string{"{gateway: {namespace: local, name: public}}", "{issuer: {kind: ClusterIssuer, name: local}}"}
	hostnames := lab.Hostnames("shop%d.example.com", len(targets))
	must(t, f.lab.Point(lab.EdgeAddress, hostnames...))
	var namespaces []string
	for _, hostname := range hostnames {
		namespace := newNamespace(t, f.ControlPlane)
		create(t, f.ControlPlane, lab.TenantGateway(namespace, "web", issuer, hostname))
		namespaces = append(namespaces, namespace)
	}
	certfence := startCertfence(t, f.Member, lab.CertfenceOptions{Role: lab.Member})

	for i, target := range targets {
		t.Run(target, func(t *testing.T) {
			namespace, hostname := namespaces[i], hostnames[i]
			members, certificate := lab.SecretFor(namespace, hostname), lab.CertificateFor(namespace, hostname)
			eventually(t, issuanceOver(f.ControlPlane, certificate.DeepCopy()))
			must(t, certfence.SetPolicy(t.Context(), topologyRedirected(target)))
			must(t, f.Propagate(t.Context(), lab.TenantGateway(namespace, "web", issuer, hostname)))
			awaitChallenge(t, f.Member, certificate)
			must(t, f.Propagate(t.Context(), lab.SecretFor(namespace, hostname)))

			eventually(t,
				toldOf(f.Member, certificate, "held the Order", "not redirected, since", "another writer may have its Secret"),
				f.delivered(f.Member, namespace, hostname))
			consistently(t, recoveryLimit, allOf(watchKeyPair(t, f.Member, members), watchOrdersAtCA(f.lab, hostname)))
			must(t, f.Member.Has(certificate)(t.Context()))
			if revision := ptr.Deref(certificate.Status.Revision, 0); revision != 1 {
				t.Errorf("the member issued %d times, want once", revision)
			}
		})
	}
}
