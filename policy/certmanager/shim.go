package certmanager

import (
	"cmp"
	"maps"
	"strconv"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/finding"
)

const (
	applySetLabel = "applyset.kubernetes.io/part-of"
	// maxPredictedNames bounds one owner's predictions, since its alt-names are repeated in each Certificate.
	maxPredictedNames = 100_000
)

// A Request is one certificate that an owner asks its shim for.
type Request struct {
	// Certificate is what cert-manager 1.21's shim makes, or would have made.
	// It shares its maps with the owner's other ones, and must not be changed.
	Certificate *cmapi.Certificate
	// Secret is the one that the owner serves, for these Hosts.
	Secret types.NamespacedName
	Hosts  []string
	// Fault says why the shim makes no such Certificate, or why it is not predicted.
	Fault finding.Finding
}

// Requests returns all that the owner asks for, in its own order.
func (o *Owner) Requests() []Request {
	orphaned := o.Kind == ListenerSetKind && o.Gateway == nil
	if orphaned || o.GetDeletionTimestamp() != nil || !o.AsksForCertificates() {
		return nil
	}
	entries, tlsErr := o.tlsEntries()
	annotations := o.shimAnnotations()
	issuer, issuerErr := shimIssuer(annotations)
	spec, specErr := shimSpec(annotations)
	spec.IssuerRef = issuer

	var fault finding.Finding
	if err := cmp.Or(issuerErr, tlsErr, specErr); err != nil {
		fault = finding.ShimRefuses.Because("cert-manager makes no Certificate for %s: %v", o, err)
	}
	if added := len(spec.DNSNames) + len(spec.IPAddresses); added*len(entries) > maxPredictedNames {
		fault = cmp.Or(fault, finding.TooManyNames.Because(
			"%s adds %d names to each of %d certificates, and certfence predicts at most %d in all; split it",
			o, added, len(entries), maxPredictedNames))
		spec.DNSNames, spec.IPAddresses = nil, nil
	}

	meta := o.certificateMeta()
	requests := make([]Request, len(entries))
	for i, entry := range entries {
		cert := &cmapi.Certificate{ObjectMeta: meta, Spec: spec}
		cert.Name = cmp.Or(entry.secret.Name, o.GetName())
		cert.Spec.SecretName = cert.Name
		cert.Spec.DNSNames, cert.Spec.IPAddresses = splitHosts(entry.hosts)
		cert.Spec.DNSNames = append(cert.Spec.DNSNames, spec.DNSNames...)
		cert.Spec.IPAddresses = append(cert.Spec.IPAddresses, spec.IPAddresses...)
		requests[i] = Request{Certificate: cert, Secret: entry.secret, Hosts: entry.hosts, Fault: fault}
		if fault.Reason == "" && entry.skipped != "" {
			requests[i].Fault = finding.ShimRefuses.Because(
				"cert-manager makes no Certificate for %s: %s", o, entry.skipped)
			// An ingress controller serves its default certificate for a tls block with no Secret.
			if o.Kind == IngressKind && entry.secret.Name == "" {
				requests[i].Fault = requests[i].Fault.Likely()
			}
		}
	}
	return requests
}

func splitHosts(hosts []string) (dnsNames, ipAddresses []string) {
	for _, host := range hosts {
		if IsIP(host) {
			ipAddresses = append(ipAddresses, host)
		} else {
			dnsNames = append(dnsNames, host)
		}
	}
	return dnsNames, ipAddresses
}

func (o *Owner) certificateMeta() metav1.ObjectMeta {
	labels := maps.Clone(o.GetLabels())
	delete(labels, applySetLabel)
	kind := schema.GroupVersionKind{Group: groupOf(o.Kind), Version: "v1", Kind: o.Kind}
	return metav1.ObjectMeta{
		Namespace: o.GetNamespace(), Labels: labels, Annotations: o.SolverAnnotations(),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(o, kind)},
		ManagedFields:   []metav1.ManagedFieldsEntry{{Manager: shimManagers[o.Kind]}},
	}
}

// SolverAnnotations are those that the shim puts on a Certificate when it creates one, and never updates.
func (o *Owner) SolverAnnotations() map[string]string {
	own, annotations := o.GetAnnotations(), map[string]string{}
	if own[cmacme.IngressEditInPlaceAnnotationKey] == "true" {
		annotations[cmacme.ACMECertificateHTTP01IngressNameOverride] = o.GetName()
		annotations[cmapi.IssueTemporaryCertificateAnnotation] = "true"
	}
	if class := own[cmapi.IngressACMEIssuerHTTP01IngressClassAnnotationKey]; class != "" {
		annotations[cmacme.ACMECertificateHTTP01IngressClassOverride] = class
	}
	if class := own[cmapi.IngressACMEIssuerHTTP01IngressClassNameAnnotationKey]; class != "" {
		annotations[cmacme.ACMECertificateHTTP01IngressClassNameOverride] = class
	}
	fallback, _ := strconv.ParseBool(own[cmacme.ACMECertificateHTTP01ParentRefFallback])
	switch {
	case o.Kind == ListenerSetKind && fallback:
		annotations[cmacme.ACMECertificateHTTP01ParentRefKind] = GatewayKind
		annotations[cmacme.ACMECertificateHTTP01ParentRefName] = o.GatewayRef.Name
		annotations[cmacme.ACMECertificateHTTP01ParentRefNamespace] = o.GatewayRef.Namespace
	case o.Kind != IngressKind:
		annotations[cmacme.ACMECertificateHTTP01ParentRefKind] = o.Kind
		annotations[cmacme.ACMECertificateHTTP01ParentRefName] = o.GetName()
	}
	return annotations
}
