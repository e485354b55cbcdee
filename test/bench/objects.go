package main

import (
	"crypto/sha256"
	"fmt"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/certtest"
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

// markPassed writes the verdict that the leader would, so that it has nothing to write.
func markPassed(cert *cmapi.Certificate) {
	cert.Annotations[verdictKey], cert.Annotations[verdictKey+"-reason"] = "Pass", "AtEdge"
	cert.Annotations[verdictKey+"-detail"] = fmt.Sprintf(
		`{"names":[{"name":%q,"verdict":"Pass","reason":"AtEdge"}]}`, cert.Spec.DNSNames[0])
}

// Every certificate here was issued a month ago, for three months.
var (
	issuedAt  = metav1.NewTime(time.Now().AddDate(0, -1, 0).Truncate(time.Second))
	expiresAt = metav1.NewTime(issuedAt.AddDate(0, 3, 0))
	signer    = certtest.Root("bench", issuedAt.Time, issuedAt.AddDate(10, 0, 0))
)

func markIssued(cert *cmapi.Certificate) {
	cert.Status = cmapi.CertificateStatus{
		Revision: new(1), NotBefore: &issuedAt, NotAfter: &expiresAt, RenewalTime: new(metav1.NewTime(issuedAt.AddDate(0, 2, 0))),
		Conditions: []cmapi.CertificateCondition{{
			Type: cmapi.CertificateConditionReady, Status: cmmeta.ConditionTrue, LastTransitionTime: &issuedAt,
			Reason: "Ready", Message: "Certificate is up to date and has not expired",
		}},
	}
}

// secretOf returns a Certificate's Secret, with a certificate for these names.
func secretOf(cert *cmapi.Certificate, names ...string) *corev1.Secret {
	leaf := signer.Leaf(issuedAt.Time, expiresAt.Time, names...)
	return &corev1.Secret{
		ObjectMeta: lab.Meta(cert.Namespace, cert.Spec.SecretName), Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: certtest.PEM(leaf), corev1.TLSPrivateKeyKey: leaf.KeyPEM()},
	}
}

// asStored gives an object the fields that an API server would.
func asStored[T client.Object](object T) T {
	key := cluster.KeyOf(object)
	object.GetObjectKind().SetGroupVersionKind(key.Kind.GroupVersionKind())
	object.SetUID(types.UID(fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, key)))[:36]))
	object.SetResourceVersion("1")
	object.SetCreationTimestamp(issuedAt)
	return object
}
