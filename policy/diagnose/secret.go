package diagnose

import (
	"cmp"
	"crypto/x509"
	"slices"
	"strings"
	"sync"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

// temporaryIssuer is the CA that cert-manager makes up for a temporary certificate.
const temporaryIssuer = "cert-manager.local"

// backdating is how far a CA may date a certificate back.
const backdating = time.Hour

// A Secret is what is known of the certificate in one.
type Secret struct {
	Name types.NamespacedName
	// Exists and Missing are both false if the Secret could not be read.
	Exists, Missing bool
	// Leaf is nil if nothing is known of it. Unless it was Parsed, it has only what a Certificate's status says.
	Leaf   *x509.Certificate
	Parsed bool
	// Invalid says why tls.crt could not be parsed.
	Invalid error
	// Temporary is true if it holds cert-manager's stand-in for a certificate. It then has no Leaf.
	Temporary bool
	// Certificate is the one of this cluster that writes it, or nil. A copy has a Copier instead.
	Certificate *cmapi.Certificate
	Copier      certmanager.Copier
	// Source returns the Secret that this one is a copy of, or nil.
	Source func() (source *Secret, guessed bool)

	pass   *Pass
	object *corev1.Secret
	// signers are the CAs above the Leaf that its peers depend on, the nearest first.
	signers []*x509.Certificate
}

// Secret reads and parses a Secret, once for the whole pass.
func (p *Pass) Secret(name types.NamespacedName) *Secret {
	read, _ := p.secrets.LoadOrStore(name, sync.OnceValue(func() *Secret { return p.readSecret(name) }))
	return read.(func() *Secret)()
}

// Secrets reads several at once.
func (p *Pass) Secrets(names []types.NamespacedName) []*Secret {
	return present(each(p.ctx, names, p.Secret))
}

func (p *Pass) readSecret(name types.NamespacedName) *Secret {
	if name.Name == "" { // an Ingress with no spec.tls, or a stray Challenge
		return &Secret{Name: name, Missing: true, pass: p, Source: func() (*Secret, bool) { return nil, false }}
	}
	object, known := p.View().TLSSecret(name.Namespace, name.Name)
	writer := certmanager.WriterOf(p.View(), name)
	s := &Secret{Name: name, Exists: object != nil, Missing: known && object == nil, pass: p, object: object}
	s.Source = sync.OnceValues(s.findSource)
	if s.Exists {
		s.Copier, _ = certmanager.CopierOf(object)
		s.parse(object.Data[corev1.TLSCertKey], object.Data[cmmeta.TLSCAKey])
	}
	if writer != nil && !s.Copier.Certain {
		s.Certificate, s.Copier = writer, certmanager.Copier{}
	}
	if !s.Parsed && s.Invalid == nil {
		if !s.Missing {
			p.skipped.Store(cluster.Secret, true)
		}
		s.takeStatusOf(writer)
	}
	return s
}

func (s *Secret) parse(certificates, cas []byte) {
	if len(certificates) == 0 {
		return
	}
	chain, err := s.pass.parseBundle(certificates)
	if s.Parsed, s.Invalid = err == nil, err; !s.Parsed {
		return
	}
	if s.Temporary = chain[0].Issuer.CommonName == temporaryIssuer; !s.Temporary {
		trusted, _ := s.pass.parseBundle(cas) // ca.crt is optional, and a server does not need it
		s.Leaf, s.signers = chain[0], signersOf(chain[0], chain[1:], trusted)
	}
}

func (s *Secret) takeStatusOf(cert *cmapi.Certificate) {
	if cert == nil || cert.Status.NotAfter == nil {
		return
	}
	status := cert.Status
	if s.Temporary = certmanager.HoldsTemporary(cert); s.Temporary {
		return
	}
	s.Leaf = &x509.Certificate{
		DNSNames: certmanager.Names(cert), NotAfter: status.NotAfter.UTC(),
		NotBefore: status.NotAfter.Add(-cmapi.DefaultCertificateDuration),
	}
	if status.NotBefore != nil {
		s.Leaf.NotBefore = status.NotBefore.Time
	}
}

// Cluster names the one that has the Secret.
func (s *Secret) Cluster() string { return s.pass.ClusterName }

// NotAfter returns when the certificate expires, or nil.
func (s *Secret) NotAfter() *time.Time {
	if s.Leaf == nil {
		return nil
	}
	return new(s.Leaf.NotAfter.UTC())
}

// Expired reports whether the certificate is known to have.
func (s *Secret) Expired() bool { return s.Leaf != nil && s.Leaf.NotAfter.Before(s.pass.Now) }

func (s *Secret) inLastSixth() bool {
	return s.Leaf != nil && !s.pass.Now.Before(certmanager.LastSixthOf(s.Leaf.NotBefore, s.Leaf.NotAfter))
}

// writtenAt is when the Secret got its Leaf or, if no object shows that, the latest that it can have.
func (s *Secret) writtenAt() time.Time {
	var at time.Time
	if s.Exists {
		at = s.object.CreationTimestamp.Time
		for _, entry := range s.object.ManagedFields {
			if entry.Time != nil && (entry.FieldsV1 == nil || strings.Contains(entry.FieldsV1.GetRawString(), `"f:tls.crt"`)) {
				at = later(at, entry.Time.Time)
			}
		}
	}
	if s.Certificate != nil {
		ready := s.pass.LatestIssuance(s.Certificate).requestCondition(cmapi.CertificateRequestConditionReady)
		if ready.Reason == cmapi.CertificateRequestReasonIssued && ready.LastTransitionTime != nil {
			at = later(at, ready.LastTransitionTime.Time)
		}
	}
	if at.Before(s.Leaf.NotBefore) && s.lifetime() > 24*time.Hour {
		return s.Leaf.NotBefore.Add(backdating)
	}
	return later(at, s.Leaf.NotBefore)
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// Names returns those that the certificate is valid for. Clients ignore its common name.
func (s *Secret) Names() (names []string) {
	if s.Leaf == nil {
		return nil
	}
	for _, name := range s.Leaf.DNSNames {
		names = append(names, strings.ToLower(name))
	}
	for _, address := range s.Leaf.IPAddresses {
		names = append(names, address.String())
	}
	return names
}

// Covers reports whether the Secret is known to hold a certificate for the hostname.
func (s *Secret) Covers(hostname string) bool { return s.Parsed && covers(s.Names(), hostname) }

// covers also accepts a name below a wildcard listener, whose routes may use no other.
func covers(names []string, hostname string) bool {
	suffix, wildcard := strings.CutPrefix(hostname, "*")
	return slices.ContainsFunc(names, func(name string) bool {
		return certmanager.Covers(name, hostname) || (wildcard && strings.HasSuffix(name, suffix))
	})
}

// IssuerSecret returns the Secret that the Certificate's issuer signs with, or nil unless that is a CA issuer.
func (s *Secret) IssuerSecret() *Secret {
	if s.Certificate == nil {
		return nil
	}
	if name, found := s.pass.signingSecretOf(s.pass.View().Issuer(certmanager.IssuerOf(s.Certificate))); found {
		return s.pass.Secret(name)
	}
	return nil
}

func (p *Pass) signingSecretOf(issuer cmapi.GenericIssuer) (name types.NamespacedName, found bool) {
	if issuer == nil || issuer.GetSpec().CA == nil {
		return name, false
	}
	namespace := "cert-manager" // where its chart and its manifests put it
	if controller := p.Controller(); controller.Known {
		namespace = controller.ClusterResourceNamespace
	}
	return types.NamespacedName{
		Namespace: cmp.Or(issuer.GetNamespace(), namespace), Name: issuer.GetSpec().CA.SecretName,
	}, true
}

// CA returns the one that ends first of the CAs that the certificate depends on, or nil.
func (s *Secret) CA() *x509.Certificate {
	signers := s.signers
	if issuer := s.IssuerSecret(); len(signers) == 0 && issuer != nil && issuer.signed(s) {
		signers = append([]*x509.Certificate{issuer.Leaf}, issuer.signers...)
	}
	if len(signers) == 0 {
		return nil
	}
	return slices.MinFunc(signers, byExpiry)
}

// signed goes by the dates if either certificate was not parsed.
func (s *Secret) signed(other *Secret) bool {
	if s.Parsed && other.Parsed {
		return s.Leaf != nil && other.Leaf != nil && signs(s.Leaf, other.Leaf)
	}
	return s.Leaf != nil && other.Leaf != nil && !other.Leaf.NotBefore.Before(s.Leaf.NotBefore)
}
