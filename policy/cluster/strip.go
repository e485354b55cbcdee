package cluster

import (
	"fmt"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/stored"
)

// The annotations that the server reads.
var (
	keptAnnotationDomains = []string{"cert-manager.io", "acme.cert-manager.io", "certfence.io"}
	keptAnnotations       = []string{
		workv1alpha2.WorkNameAnnotation,
		networkingv1.AnnotationIsDefaultIngressClass,
		"kubernetes.io/ingress.class",
		"kubernetes.io/tls-acme",
		policyv1alpha1.PropagationPolicyNameAnnotation,
		policyv1alpha1.ClusterPropagationPolicyAnnotation,
		"alb.ingress.kubernetes.io/group.name",
		"ingress.cilium.io/loadbalancer-mode",
	}
	// keptOfAnyController are those of an Ingress that can keep a solver from being served, without their domains.
	keptOfAnyController = []string{"backend-protocol", "auth-url", "auth-type", "rewrite-target", "router.entrypoints"}
)

// strip leaves, in place, only what the server reads, and shares what many objects have in common.
func strip(object client.Object) client.Object {
	kind := kindOf(Trim(object))
	if kind != Secret { // these are never cached
		stripMetadata(kind, object)
	}
	if step := kinds[kind].strip; step != nil {
		step(object)
	}
	emptyIfTooLarge(kind, object)
	return object
}

func stripMetadata(kind Kind, object client.Object) {
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	switch kind {
	case Certificate:
		object.SetManagedFields(sharedManagers(object.GetManagedFields()))
	case ConfigMap:
	default:
		object.SetManagedFields(nil)
	}
	object.SetFinalizers(nil)
	object.SetNamespace(sharedText(object.GetNamespace()))
	object.SetLabels(sharedMap(object.GetLabels()))
	annotations := map[string]string{}
	for key, value := range object.GetAnnotations() {
		if keepsAnnotation(kind, key) {
			annotations[key] = boundedAnnotation(kind, key, value)
		}
	}
	object.SetAnnotations(sharedMap(annotations))
	owners := object.GetOwnerReferences()
	for i := range owners {
		owners[i].APIVersion, owners[i].Kind = sharedText(owners[i].APIVersion), sharedText(owners[i].Kind)
	}
}

func keepsAnnotation(kind Kind, key string) bool {
	if key == stored.WakeKey || (isReport(key) && kind != Certificate) {
		return false
	}
	domain, name, _ := strings.Cut(key, "/")
	return (kind == Ingress && slices.Contains(keptOfAnyController, name)) ||
		slices.Contains(keptAnnotationDomains, domain) || slices.Contains(keptAnnotations, key) ||
		(kind.IsOwner() && certmanager.MeantKey(key) != "")
}

// isReport reports whether an annotation is one of the long ones that the leader writes, and cert-manager copies.
func isReport(key string) bool { return key == stored.DetailKey || key == stored.ProblemKey }

func stripCertificate(cert *cmapi.Certificate) {
	spec, status := cert.Spec, cert.Status
	cert.Spec = cmapi.CertificateSpec{
		CommonName: spec.CommonName, DNSNames: spec.DNSNames, IPAddresses: spec.IPAddresses, URIs: spec.URIs,
		EmailAddresses: spec.EmailAddresses, OtherNames: spec.OtherNames, LiteralSubject: spec.LiteralSubject,
		Duration: spec.Duration, RenewBefore: spec.RenewBefore, RenewBeforePercentage: spec.RenewBeforePercentage,
		Renewal: spec.Renewal, SecretName: spec.SecretName, IssuerRef: sharedIssuer(spec.IssuerRef),
	}
	if key := spec.PrivateKey; key != nil {
		cert.Spec.PrivateKey = shared(fmt.Sprint(*key), key)
	}
	cert.Status = cmapi.CertificateStatus{
		Conditions: status.Conditions, Revision: status.Revision, LastFailureTime: status.LastFailureTime,
		NotBefore: status.NotBefore, NotAfter: status.NotAfter, RenewalTime: status.RenewalTime, ACME: status.ACME,
		FailedIssuanceAttempts: status.FailedIssuanceAttempts,
	}
	for i, c := range status.Conditions {
		cert.Status.Conditions[i] = cmapi.CertificateCondition{
			Type: sharedText(c.Type), Status: sharedText(c.Status), Reason: sharedText(c.Reason),
			LastTransitionTime: c.LastTransitionTime, ObservedGeneration: c.ObservedGeneration,
		}
		if c.Type != cmapi.CertificateConditionReady || c.Status != cmmeta.ConditionTrue {
			cert.Status.Conditions[i].Message = sharedText(c.Message)
		}
	}
}

// issuedConditions are shared by all the requests that have been signed.
var issuedConditions = []cmapi.CertificateRequestCondition{
	{Type: cmapi.CertificateRequestConditionApproved, Status: cmmeta.ConditionTrue},
	{Type: cmapi.CertificateRequestConditionReady, Status: cmmeta.ConditionTrue, Reason: cmapi.CertificateRequestReasonIssued},
}

func stripRequest(request *cmapi.CertificateRequest) {
	request.Spec = cmapi.CertificateRequestSpec{IssuerRef: sharedIssuer(request.Spec.IssuerRef)}
	issued := func(c cmapi.CertificateRequestCondition) bool {
		return c.Reason == cmapi.CertificateRequestReasonIssued
	}
	if slices.ContainsFunc(request.Status.Conditions, issued) {
		const revision = cmapi.CertificateRequestRevisionAnnotationKey
		request.Labels, request.Annotations = nil, sharedMap(map[string]string{revision: request.Annotations[revision]})
		request.Status = cmapi.CertificateRequestStatus{Conditions: issuedConditions}
	}
}

// isSpent reports whether the cache leaves an object out. Every issued certificate has a valid Order,
// which nothing reads, and together they would take a sixth of the memory.
func isSpent(object client.Object) bool {
	order, ok := object.(*cmacme.Order)
	return ok && order.Status.State == cmacme.Valid
}

func stripOrder(order *cmacme.Order) {
	for i := range order.Status.Authorizations {
		order.Status.Authorizations[i].Challenges = nil
	}
}

func stripGateway(gateway *gwapi.Gateway) {
	status := gateway.Status
	gateway.Spec = gwapi.GatewaySpec{
		GatewayClassName: sharedText(gateway.Spec.GatewayClassName),
		Listeners:        gateway.Spec.Listeners,
		AllowedListeners: gateway.Spec.AllowedListeners,
	}
	gateway.Status = gwapi.GatewayStatus{Addresses: status.Addresses, Conditions: faultConditions(status.Conditions)}
	for _, listener := range status.Listeners {
		if faults := faultConditions(listener.Conditions); faults != nil {
			stripped := gwapi.ListenerStatus{Name: listener.Name, Conditions: faults}
			gateway.Status.Listeners = append(gateway.Status.Listeners, stripped)
		}
	}
	for i := range gateway.Spec.Listeners {
		stripDefaults(&gateway.Spec.Listeners[i])
	}
}

func stripListenerSet(set *gwapi.ListenerSet) {
	status := set.Status
	set.Status = gwapi.ListenerSetStatus{Conditions: faultConditions(status.Conditions)}
	for _, listener := range status.Listeners {
		if faults := faultConditions(listener.Conditions); faults != nil {
			stripped := gwapi.ListenerEntryStatus{Name: listener.Name, Conditions: faults}
			set.Status.Listeners = append(set.Status.Listeners, stripped)
		}
	}
}

// faultConditions keeps those that say that a parent or listener is not accepted, not programmed, in conflict
// or without its Secret. The rest change with every route, and each change would cause an evaluation.
func faultConditions(conditions []metav1.Condition) (found []metav1.Condition) {
	for _, c := range conditions {
		notAccepted := c.Type == string(gwapi.ListenerConditionAccepted) && c.Status != metav1.ConditionTrue
		conflicted := c.Type == string(gwapi.ListenerConditionConflicted) && c.Status == metav1.ConditionTrue
		notProgrammed := c.Type == string(gwapi.ListenerConditionProgrammed) && c.Status == metav1.ConditionFalse
		if notAccepted || conflicted || notProgrammed {
			found = append(found, metav1.Condition{Type: c.Type, Status: c.Status, Reason: c.Reason})
		} else if c.Type == string(gwapi.ListenerConditionResolvedRefs) && c.Status == metav1.ConditionFalse {
			found = append(found, c)
		}
	}
	if found == nil {
		return nil
	}
	return shared(fmt.Sprint(found), found)
}

// stripDefaults undoes the CRD's defaulting, which the engine does for itself.
func stripDefaults(listener *gwapi.Listener) {
	if routes := listener.AllowedRoutes; routes != nil && len(routes.Kinds) == 0 && routes.Namespaces != nil &&
		ptr.Deref(routes.Namespaces.From, "") == gwapi.NamespacesFromSame {
		listener.AllowedRoutes = nil
	}
	if tls := listener.TLS; tls != nil {
		tls.Options = nil
		unset(&tls.Mode, gwapi.TLSModeTerminate)
		for i := range tls.CertificateRefs {
			unset(&tls.CertificateRefs[i].Group, "")
			unset(&tls.CertificateRefs[i].Kind, "Secret")
		}
	}
}

func unset[T comparable](field **T, byDefault T) {
	if *field != nil && **field == byDefault {
		*field = nil
	}
}

func stripIngress(ingress *networkingv1.Ingress) {
	spec := ingress.Spec
	ingress.Spec = networkingv1.IngressSpec{IngressClassName: spec.IngressClassName, TLS: spec.TLS}
	// Only a solver's paths are read, and the rules' hosts only where no TLS block names any.
	namesHosts := slices.ContainsFunc(spec.TLS, func(block networkingv1.IngressTLS) bool { return len(block.Hosts) > 0 })
	for _, rule := range spec.Rules {
		if rule.HTTP != nil {
			rule.HTTP.Paths = slices.Clone(slices.DeleteFunc(rule.HTTP.Paths, func(path networkingv1.HTTPIngressPath) bool {
				return !strings.HasPrefix(path.Path, "/.well-known/acme-challenge/")
			}))
		}
		if rule.HTTP != nil && len(rule.HTTP.Paths) > 0 {
			ingress.Spec.Rules = append(ingress.Spec.Rules, rule)
		} else if !namesHosts {
			ingress.Spec.Rules = append(ingress.Spec.Rules, networkingv1.IngressRule{Host: rule.Host})
		}
	}
	for i := range ingress.Status.LoadBalancer.Ingress {
		address := &ingress.Status.LoadBalancer.Ingress[i]
		*address = networkingv1.IngressLoadBalancerIngress{
			IP: sharedText(address.IP), Hostname: sharedText(address.Hostname),
		}
	}
}
