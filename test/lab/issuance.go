package lab

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/cert-manager/cert-manager/pkg/util/solverpicker"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/cluster"
)

// The functions in this file stand in for cert-manager's controllers on a bare
// cluster. Each returns what a controller would try to create for an owner,
// which must have been created already so that it has a UID.

// ShimManager is the field manager of cert-manager's gateway shim.
const ShimManager = "cert-manager-gateway-shim"

// ShimCertificate stands in for the shim's Certificate for a hostname of a
// [TenantGateway]. Create it with [ShimManager] as the field owner.
func ShimCertificate(gateway *gatewayv1.Gateway, issuer cmapi.GenericIssuer, hostname string) *cmapi.Certificate {
	certificate := Certificate(gateway.Namespace, issuer, hostname)
	certificate.OwnerReferences = controlledBy(gateway, cluster.Gateway.GroupVersionKind())
	certificate.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: ShimManager}}
	certificate.Annotations = map[string]string{
		cmacme.ACMECertificateHTTP01ParentRefKind: "Gateway",
		cmacme.ACMECertificateHTTP01ParentRefName: gateway.Name,
	}
	return certificate
}

// RequestOf stands in for a Certificate's first CertificateRequest.
func RequestOf(certificate *cmapi.Certificate) *cmapi.CertificateRequest {
	return &cmapi.CertificateRequest{
		ObjectMeta: childOf(certificate, cmapi.SchemeGroupVersion.WithKind(cmapi.CertificateKind), 1),
		Spec:       cmapi.CertificateRequestSpec{IssuerRef: certificate.Spec.IssuerRef, Request: []byte("stand-in")},
	}
}

// OrderOf stands in for the Order of a Certificate's request.
func OrderOf(certificate *cmapi.Certificate, request *cmapi.CertificateRequest) *cmacme.Order {
	spec := certificate.Spec
	return &cmacme.Order{
		ObjectMeta: childOf(request, cmapi.SchemeGroupVersion.WithKind(cmapi.CertificateRequestKind), 1),
		Spec: cmacme.OrderSpec{
			IssuerRef: request.Spec.IssuerRef, Request: request.Spec.Request,
			CommonName: spec.CommonName, DNSNames: spec.DNSNames, IPAddresses: spec.IPAddresses,
		},
	}
}

// ChallengesOf stands in for an Order's Challenges: one for each DNS name that
// cert-manager's own picker finds a solver for.
func ChallengesOf(ctx context.Context, order *cmacme.Order, solvers []cmacme.ACMEChallengeSolver) (challenges []*cmacme.Challenge) {
	for i, name := range order.Spec.DNSNames {
		base, wildcard := strings.CutPrefix(name, "*.")
		offered := []cmacme.ACMEChallenge{{Type: "dns-01"}}
		if !wildcard {
			offered = append(offered, cmacme.ACMEChallenge{Type: "http-01"})
		}
		solver, accepted := solverpicker.Pick(ctx, name, offered, solvers, order)
		if solver == nil {
			continue
		}
		challenges = append(challenges, &cmacme.Challenge{
			ObjectMeta: childOf(order, cmacme.SchemeGroupVersion.WithKind(cmacme.OrderKind), i+1),
			Spec: cmacme.ChallengeSpec{
				IssuerRef: order.Spec.IssuerRef, DNSName: base, Wildcard: wildcard,
				Type: cmacme.ACMEChallengeType(strings.ToUpper(accepted.Type)), Solver: withAnnotatedParent(solver, order),
			},
		})
	}
	return challenges
}

// withAnnotatedParent merges as cert-manager does from 1.20.
func withAnnotatedParent(solver *cmacme.ACMEChallengeSolver, order *cmacme.Order) cmacme.ACMEChallengeSolver {
	merged := *solver.DeepCopy()
	annotated := gatewayv1.ParentReference{
		Kind:      new(gatewayv1.Kind(order.Annotations[cmacme.ACMECertificateHTTP01ParentRefKind])),
		Namespace: new(gatewayv1.Namespace(cmp.Or(order.Annotations[cmacme.ACMECertificateHTTP01ParentRefNamespace], order.Namespace))),
		Name:      gatewayv1.ObjectName(order.Annotations[cmacme.ACMECertificateHTTP01ParentRefName]),
	}
	if annotated.Name == "" || merged.HTTP01 == nil || merged.HTTP01.GatewayHTTPRoute == nil {
		return merged
	}
	route := merged.HTTP01.GatewayHTTPRoute
	route.ParentRefs = append(slices.DeleteFunc(route.ParentRefs, func(ref gatewayv1.ParentReference) bool {
		return ref.Name == annotated.Name && ref.Namespace != nil && *ref.Namespace == *annotated.Namespace &&
			(ref.Kind == nil || *ref.Kind == *annotated.Kind)
	}), annotated)
	return merged
}

func childOf(owner client.Object, kind schema.GroupVersionKind, number int) metav1.ObjectMeta {
	return *(&metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), Name: fmt.Sprintf("%s-%d", owner.GetName(), number),
		Labels: owner.GetLabels(), Annotations: owner.GetAnnotations(), OwnerReferences: controlledBy(owner, kind),
	}).DeepCopy()
}

func controlledBy(owner client.Object, kind schema.GroupVersionKind) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)}
}
