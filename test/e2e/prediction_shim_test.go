//go:build e2e

package e2e

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/lab"
)

// testShimPredictions tries each case on a Gateway and on a ListenerSet. The issuers need not exist.
func testShimPredictions(t *testing.T, s *site) {
	type (
		listener = gatewayv1.Listener
		values   = map[string]string
	)
	const (
		issuer        = cmapi.IngressIssuerNameAnnotationKey
		clusterIssuer = cmapi.IngressClusterIssuerNameAnnotationKey
	)
	https := func(hostname string, change func(*listener)) listener {
		l := lab.HTTPSListener(hostname)
		change(&l)
		return l
	}
	inSecrets := func(names ...gatewayv1.ObjectName) func(*listener) {
		return func(l *listener) {
			l.TLS.CertificateRefs = nil
			for _, name := range names {
				l.TLS.CertificateRefs = append(l.TLS.CertificateRefs, gatewayv1.SecretObjectReference{Name: name})
			}
		}
	}
	shop := lab.HTTPSListener("shop.example.com")

	for _, tt := range []struct {
		name                string
		labels, annotations values
		listeners           []listener // shop, if there are none
		// ofParent are the annotations of a ListenerSet's Gateway. A case that has them is for ListenerSets only.
		ofParent values
		// want keeps a case from passing because neither side makes anything.
		want int
	}{
		{
			name: "a ClusterIssuer, and labels", want: 2, annotations: values{clusterIssuer: "acme"},
			labels:    values{"tier": "gold", "applyset.kubernetes.io/part-of": "shop"},
			listeners: []listener{lab.HTTPListener(), shop, lab.HTTPSListener("*.example.com")},
		},
		{name: "an external issuer", want: 1, annotations: values{issuer: "pca", cmapi.IssuerKindAnnotationKey: "PCAIssuer", cmapi.IssuerGroupAnnotationKey: "pca.example.com"}},
		{name: "no issuer"},
		{name: "both kinds of issuer", annotations: values{issuer: "acme", clusterIssuer: "acme"}},
		{name: "a ClusterIssuer with a kind", annotations: values{clusterIssuer: "acme", cmapi.IssuerKindAnnotationKey: "ClusterIssuer"}},
		{name: "shared and several Secrets", want: 2, annotations: values{issuer: "acme"}, listeners: []listener{
			https("shop.example.com", inSecrets("both")),
			https("blog.example.com", inSecrets("both", "blog")),
			https("blog.example.com", func(l *listener) { inSecrets("both")(l); l.Name, l.Port = "again", 8443 }),
		}},
		{name: "listeners that the shim skips", want: 1, annotations: values{issuer: "acme", cmapi.CertificateIgnoreTLSListeners: "ignored-example-com"}, listeners: []listener{
			https("terminated.example.com", func(l *listener) { l.Protocol = gatewayv1.TLSProtocolType }),
			https("passed.example.com", func(l *listener) {
				l.Protocol, l.TLS.Mode = gatewayv1.TLSProtocolType, new(gatewayv1.TLSModePassthrough)
			}),
			https("nameless.example.com", func(l *listener) { l.Hostname = nil }),
			https("foreign.example.com", func(l *listener) { l.TLS.CertificateRefs[0].Namespace = new(gatewayv1.Namespace("other")) }),
			https("vault.example.com", func(l *listener) { l.TLS.CertificateRefs[0].Kind = new(gatewayv1.Kind("VaultSecret")) }),
			lab.HTTPSListener("ignored.example.com"),
		}},
		{name: "more names, and a temporary certificate", want: 1, annotations: values{
			issuer: "acme", cmacme.IngressEditInPlaceAnnotationKey: "true", cmapi.CommonNameAnnotationKey: "shop.example.com",
			cmapi.AltNamesAnnotationKey: "www.example.com,example.com", cmapi.IPSANAnnotationKey: "192.0.2.10,2001:db8::10",
		}},
		{name: "the fallback to the Gateway as parent", want: 1, annotations: values{issuer: "acme", cmacme.ACMECertificateHTTP01ParentRefFallback: "true"}},
		{name: "an inherited issuer", want: 1, ofParent: values{clusterIssuer: "inherited"}},
		{name: "an issuer of its own, of the other kind", want: 1, annotations: values{issuer: "own"}, ofParent: values{clusterIssuer: "inherited"}},
		{name: "an issuer of its own, and an inherited kind", want: 1, annotations: values{issuer: "own"}, ofParent: values{issuer: "inherited", cmapi.IssuerKindAnnotationKey: "ClusterIssuer"}},
	} {
		newGateway := func(t *testing.T) *gatewayv1.Gateway {
			gateway := lab.Gateway(newNamespace(t, s.Cluster), "web", shop)
			if tt.listeners != nil {
				gateway.Spec.Listeners = tt.listeners
			}
			gateway.Labels, gateway.Annotations = tt.labels, tt.annotations
			return gateway.DeepCopy() // The table is shared, and a create writes to its object.
		}
		if tt.ofParent == nil {
			t.Run("Gateway/"+tt.name, func(t *testing.T) {
				t.Parallel()
				gateway := newGateway(t)
				create(t, s.Cluster, gateway)
				expectPredictedCertificates(t, s, tt.want, certmanager.GatewayKind, gateway)
			})
		}
		t.Run("ListenerSet/"+tt.name, func(t *testing.T) {
			t.Parallel()
			parent, set := splitIntoListenerSet(newGateway(t))
			parent.Annotations = tt.ofParent
			create(t, s.Cluster, parent, set)
			expectPredictedCertificates(t, s, tt.want, certmanager.ListenerSetKind, set, parent)
		})
	}
}

// shimFacts are all of a shim's Certificate that certfence goes by.
type shimFacts struct {
	Issuer              policy.IssuerID
	Secret              string
	Names               []string
	Labels, Annotations map[string]string
	Owner               *metav1.OwnerReference
	MadeByShim          bool
}

func shimFactsOf(certificate *cmapi.Certificate, view certmanager.Cluster) shimFacts {
	annotations := maps.Clone(certificate.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return !slices.Contains([]string{
			cmacme.ACMECertificateHTTP01ParentRefKind, cmacme.ACMECertificateHTTP01ParentRefName,
			cmacme.ACMECertificateHTTP01ParentRefNamespace, cmapi.IssueTemporaryCertificateAnnotation,
		}, key)
	})
	return shimFacts{
		Issuer: certmanager.IssuerOf(certificate), Secret: certificate.Spec.SecretName, Names: slices.Sorted(slices.Values(certmanager.Names(certificate))),
		Labels: certificate.Labels, Annotations: annotations,
		Owner: metav1.GetControllerOf(certificate), MadeByShim: certmanager.ShimOf(certificate, view) == policy.GatewayShim,
	}
}

func expectPredictedCertificates(t *testing.T, s *site, count int, kind string, owner client.Object, others ...client.Object) {
	t.Helper()
	var store cluster.Store
	store.Add(append(others, owner)...)
	predicted := map[string]shimFacts{}
	for _, request := range certmanager.FindOwner(store.View(), kind, owner.GetNamespace(), owner.GetName()).Requests() {
		if request.Fault.Reason == "" {
			predicted[request.Certificate.Name] = shimFactsOf(request.Certificate, store.View())
		}
	}
	if len(predicted) != count {
		t.Errorf("certfence predicts %d Certificates, want %d", len(predicted), count)
	}

	agree := func(ctx context.Context) error {
		var certificates cmapi.CertificateList
		if err := s.List(ctx, &certificates, client.InNamespace(owner.GetNamespace())); err != nil {
			return err
		}
		created := map[string]shimFacts{}
		for i := range certificates.Items {
			// A ListenerSet's Gateway may have Certificates of its own.
			if certificate := &certificates.Items[i]; metav1.IsControlledBy(certificate, owner) {
				created[certificate.Name] = shimFactsOf(certificate, store.View())
			}
		}
		if diff := cmp.Diff(created, predicted, cmpopts.EquateEmpty()); diff != "" {
			return errors.New("(-cert-manager +certfence):\n" + diff)
		}
		return nil
	}
	eventually(t, agree)
	consistently(t, 5*time.Second, agree) // The shim may have more to make.
}
