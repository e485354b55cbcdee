//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

// TestTopologyGuardsCopies has Karmada deliver Secrets to a member that can issue for the same names.
// certfence has the chart's default permissions, so it learns of a copy only when cert-manager writes to it.
func TestTopologyGuardsCopies(t *testing.T) {
	f := startFleet(t, lab.FleetOptions{ControlPlane: lab.CertManagerOptions{WithoutShims: true}})
	doomed := f.shareIssuer(t)
	works, selfSigned := f.lab.CA.ClusterIssuer("local", lab.GatewaySolver("local", "public")), lab.SelfSignedIssuer("self-signed")
	create(t, f.Member, lab.Namespace("local"), lab.Gateway("local", "public", lab.HTTPListener()), works, selfSigned)
	certfence := startCertfence(t, f.Member, lab.CertfenceOptions{
		Role: lab.Member, Policy: topologyRedirected("{gateway: {namespace: local, name: public}}"),
	})
	const healthy, ending, expired = 60, 10, -1 // days left of 90

	// Each tenant's Certificate wants to issue at once, since its issuer is not the one that signed the copy.
	guarded := map[string]*copiedTenant{
		"through an Ingress":           f.newCopiedTenant(t, healthy).deliver(t).askByIngress(t, works),
		"through a self-signed issuer": f.newCopiedTenant(t, ending).deliver(t).askByGateway(t, selfSigned),
		"through a Gateway redirect":   f.newCopiedTenant(t, healthy).deliver(t).askByGateway(t, doomed),
	}
	replacedOnce := map[string]*copiedTenant{
		"a copy that is about to expire": f.newCopiedTenant(t, ending).deliver(t).askByGateway(t, works),
		"one that has expired":           f.newCopiedTenant(t, expired).deliver(t).askByGateway(t, selfSigned),
	}
	late := f.newCopiedTenant(t, healthy)
	must(t, f.lab.Point(lab.ElsewhereAddress, late.hostname)) // keeps its order open until the Secret is there
	awaitChallenge(t, f.Member, late.askByGateway(t, works).certificate)
	guarded["with a Secret that arrives in mid-order"] = late.deliver(t)
	must(t, f.lab.Point(lab.EdgeAddress, late.hostname))

	eventually(t, toldOf(f.Member, guarded["through a Gateway redirect"].certificate, "redirected the Challenge"))
	must(t, certfence.SetPolicy(t.Context(), topologyRedirected(toLocalIssuer)))
	guarded["through an issuer redirect"] = f.newCopiedTenant(t, healthy).deliver(t).askByGateway(t, doomed)

	var calm []lab.Check
	for name, tenant := range guarded {
		t.Run("a member cannot overwrite a copy "+name, func(t *testing.T) {
			eventually(t, tenant.writeDenied, toldOf(f.Member, tenant.certificate, "rejected the write to the Secret", "SecretPropagated: Karmada delivers"))
			calm = append(calm, tenant.unchanged, watchOrdersAtCA(f.lab, tenant.hostname))
		})
	}
	for name, tenant := range replacedOnce {
		t.Run("with Karmada alive, there is no loop over "+name, func(t *testing.T) {
			eventually(t, toldOf(f.Member, tenant.certificate, "but Karmada put it back"), tenant.replaced(1), tenant.servesCopy)
			calm = append(calm, tenant.replaced(1), watchOrdersAtCA(f.lab, tenant.hostname))
		})
	}
	consistently(t, recoveryLimit, allOf(calm...))

	t.Run("with the control plane gone", func(t *testing.T) {
		orphan := f.newCopiedTenant(t, ending).deliver(t)
		must(t, f.StopKarmada(t.Context()))
		create(t, f.Member, lab.Certificate(orphan.namespace, works, orphan.hostname))
		eventually(t, issuanceOver(f.Member, orphan.certificate), orphan.replaced(1))
		if orphan.servesCopy(t.Context()) == nil {
			t.Error("the copy that is about to expire is still there")
		}
		must(t, allOf(calm...)(t.Context()))
	})

	t.Run("an exemption lifts the guard", func(t *testing.T) {
		tenant := guarded["through an Ingress"]
		exemptNamespace(t, f.Member, tenant.namespace)
		eventually(t, certfence.PolicyInForce)
		// cert-manager would retry within 30 s by itself.
		must(t, f.Member.Edit(t.Context(), tenant.certificate, func() { tenant.certificate.Annotations = map[string]string{"retry": "now"} }))
		eventually(t, issuanceOver(f.Member, tenant.certificate))
	})
}

// A copiedTenant has a Secret on the control plane. It is made by hand, as a stand-in for an issuance of some age.
type copiedTenant struct {
	fleet               *fleet
	namespace, hostname string
	source              *corev1.Secret
	// certificate is for reading the member's.
	certificate *cmapi.Certificate
	// unchanged checks that the member's Secret has held nothing but the copy since it was delivered.
	unchanged lab.Check
}

func (f *fleet) newCopiedTenant(t *testing.T, daysLeft int) *copiedTenant {
	t.Helper()
	namespace := newNamespace(t, f.ControlPlane)
	hostname := namespace + ".example.com"
	must(t, f.lab.Point(lab.EdgeAddress, hostname))

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	end := time.Now().AddDate(0, 0, daysLeft)
	leaf := &x509.Certificate{DNSNames: []string{hostname}, NotBefore: end.AddDate(0, 0, -90), NotAfter: end}
	leaf.Raw, err = x509.CreateCertificate(rand.Reader, leaf, leaf, key.Public(), key)
	must(t, err)
	certPEM, certErr := certutil.EncodeCertificates(leaf)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	must(t, errors.Join(certErr, keyErr))

	source := lab.SecretFor(namespace, hostname)
	source.Type, source.Data = corev1.SecretTypeTLS, map[string][]byte{corev1.TLSCertKey: certPEM, corev1.TLSPrivateKeyKey: keyPEM}
	return &copiedTenant{fleet: f, namespace: namespace, hostname: hostname, source: source, certificate: lab.CertificateFor(namespace, hostname)}
}

func (c *copiedTenant) deliver(t *testing.T) *copiedTenant {
	t.Helper()
	c.propagate(t, c.source)
	c.unchanged = allOf(c.servesCopy, watchKeyPair(t, c.fleet.Member, lab.SecretFor(c.namespace, c.hostname)))
	return c
}

func (c *copiedTenant) propagate(t *testing.T, object client.Object) {
	t.Helper()
	must(t, c.fleet.Propagate(t.Context(), object))
	create(t, c.fleet.ControlPlane, object)
}

// askByGateway propagates a Gateway. The control plane has no shim, so only the member issues for it.
func (c *copiedTenant) askByGateway(t *testing.T, issuer cmapi.GenericIssuer) *copiedTenant {
	t.Helper()
	c.propagate(t, lab.TenantGateway(c.namespace, "web", issuer, c.hostname))
	return c
}

func (c *copiedTenant) askByIngress(t *testing.T, issuer *cmapi.ClusterIssuer) *copiedTenant {
	t.Helper()
	c.propagate(t, tenantIngress(c.namespace, issuer, c.hostname))
	return c
}

func tenantIngress(namespace string, issuer *cmapi.ClusterIssuer, hostname string) *networkingv1.Ingress {
	ingress := &networkingv1.Ingress{ObjectMeta: lab.Meta(namespace, "web"), Spec: networkingv1.IngressSpec{
		TLS:   []networkingv1.IngressTLS{{SecretName: lab.NameFor(hostname), Hosts: []string{hostname}}},
		Rules: []networkingv1.IngressRule{{Host: hostname}},
	}}
	ingress.Annotations = map[string]string{cmapi.IngressClusterIssuerNameAnnotationKey: issuer.Name}
	return ingress
}

func (c *copiedTenant) servesCopy(ctx context.Context) error {
	secret := lab.SecretFor(c.namespace, c.hostname)
	if err := c.fleet.Member.Has(secret)(ctx); err != nil || bytes.Equal(secret.Data[corev1.TLSCertKey], c.source.Data[corev1.TLSCertKey]) {
		return err
	}
	return fmt.Errorf("the member's Secret in %s is not the copy", c.namespace)
}

func (c *copiedTenant) writes() ([]lab.Write, error) {
	return c.fleet.Member.Writes(lab.WriteFilter{Resource: "secrets", Namespace: c.namespace, Name: c.source.Name, User: lab.CertManagerUser})
}

func (c *copiedTenant) writeDenied(context.Context) error {
	writes, err := c.writes()
	if err != nil || slices.ContainsFunc(writes, lab.Write.Denied) {
		return err
	}
	return fmt.Errorf("none of %d writes to the Secret in %s was denied", len(writes), c.namespace)
}

// replaced checks how often certfence let cert-manager write over the copy.
func (c *copiedTenant) replaced(want int) lab.Check {
	return func(context.Context) error {
		writes, err := c.writes()
		writes = slices.DeleteFunc(writes, func(w lab.Write) bool {
			return w.Denied() || w.Annotations["validate-secret.certfence.io/topology-action"] != "allow"
		})
		if err != nil || len(writes) == want {
			return err
		}
		return fmt.Errorf("the copy in %s was overwritten %d times, want %d", c.namespace, len(writes), want)
	}
}
