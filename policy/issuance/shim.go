package issuance

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	"github.com/cert-manager/cert-manager/pkg/apis/certmanager"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"
)

// The shims' field managers. All of cert-manager's controllers share one user,
// and other operators make Certificates with the same owners, so nothing else
// singles the shims out.
const (
	gatewayShim     = "cert-manager-gateway-shim"
	listenerSetShim = "cert-manager-listenerset"
)

const applySetLabel = "applyset.kubernetes.io/part-of"

// MadeByShim reports whether cert-manager's gateway or ListenerSet shim made the Certificate.
func MadeByShim(cert *cmapi.Certificate, cluster Cluster) bool {
	if len(cert.ManagedFields) > 0 {
		return slices.ContainsFunc(cert.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == gatewayShim || entry.Manager == listenerSetShim
		})
	}
	// kubectl get drops managedFields.
	owner := OwnerOf(cert, cluster)
	return owner != nil && namesIssuer(owner.shimAnnotations())
}

// ShimCertificates gives the Certificates that cert-manager 1.21's shim makes for the host.
func (h *Host) ShimCertificates() []*cmapi.Certificate { return h.ShimCertificatesBeside("") }

// ShimCertificatesBeside leaves out the one of that name.
func (h *Host) ShimCertificatesBeside(name string) []*cmapi.Certificate {
	annotations := h.shimAnnotations()
	issuer, ok := shimIssuer(annotations)
	if !ok || h.GetDeletionTimestamp() != nil || h.Gateway == nil {
		return nil
	}
	var certs []*cmapi.Certificate
	for _, listener := range h.Listeners {
		if !h.shimServes(listener) {
			continue
		}
		for _, secret := range listener.TLS.CertificateRefs {
			if string(secret.Name) == name {
				continue
			}
			i := slices.IndexFunc(certs, func(cert *cmapi.Certificate) bool { return cert.Name == string(secret.Name) })
			if i < 0 {
				i, certs = len(certs), append(certs, h.shimCertificate(string(secret.Name), issuer))
			}
			if hostname := string(*listener.Hostname); !slices.Contains(certs[i].Spec.DNSNames, hostname) {
				certs[i].Spec.DNSNames = append(certs[i].Spec.DNSNames, hostname)
			}
		}
	}
	for _, cert := range certs {
		cert.Spec.CommonName = annotations[cmapi.CommonNameAnnotationKey]
		cert.Spec.DNSNames = append(cert.Spec.DNSNames, commaList(annotations[cmapi.AltNamesAnnotationKey])...)
		cert.Spec.IPAddresses = commaList(annotations[cmapi.IPSANAnnotationKey])
	}
	return certs
}

// shimAnnotations are the host's own, with those that a ListenerSet inherits.
func (h *Host) shimAnnotations() map[string]string {
	if h.Kind == GatewayKind || h.Gateway == nil {
		return h.GetAnnotations()
	}
	inherited := []string{cmapi.IssuerKindAnnotationKey, cmapi.IssuerGroupAnnotationKey}
	if !namesIssuer(h.GetAnnotations()) {
		inherited = append(inherited, cmapi.IngressIssuerNameAnnotationKey, cmapi.IngressClusterIssuerNameAnnotationKey)
	}
	annotations := map[string]string{}
	maps.Copy(annotations, h.GetAnnotations())
	for _, key := range inherited {
		if value, found := h.Gateway.Annotations[key]; found {
			annotations[key] = value
		}
	}
	return annotations
}

func namesIssuer(annotations map[string]string) bool {
	_, issuer := annotations[cmapi.IngressIssuerNameAnnotationKey]
	_, clusterIssuer := annotations[cmapi.IngressClusterIssuerNameAnnotationKey]
	return issuer || clusterIssuer
}

// shimIssuer is not ok where the shim would do nothing, or refuse the annotations.
func shimIssuer(annotations map[string]string) (ref cmmeta.IssuerReference, ok bool) {
	name, hasName := annotations[cmapi.IngressIssuerNameAnnotationKey]
	kind, hasKind := annotations[cmapi.IssuerKindAnnotationKey]
	group, hasGroup := annotations[cmapi.IssuerGroupAnnotationKey]
	if clusterName, found := annotations[cmapi.IngressClusterIssuerNameAnnotationKey]; found {
		ref = cmmeta.IssuerReference{Group: certmanager.GroupName, Kind: cmapi.ClusterIssuerKind, Name: clusterName}
		return ref, clusterName != "" && !hasName && !hasKind && !hasGroup
	}
	return cmmeta.IssuerReference{Group: cmp.Or(group, certmanager.GroupName), Kind: cmp.Or(kind, cmapi.IssuerKind), Name: name}, name != ""
}

func (h *Host) shimServes(listener gwapi.Listener) bool {
	foreign := func(ref gwapi.SecretObjectReference) bool {
		group, kind := ptr.Deref(ref.Group, ""), ptr.Deref(ref.Kind, "")
		return group != "" && group != "core" || kind != "" && kind != "Secret" ||
			ref.Namespace != nil && string(*ref.Namespace) != h.GetNamespace()
	}
	return (listener.Protocol == gwapi.HTTPSProtocolType || listener.Protocol == gwapi.TLSProtocolType) &&
		ptr.Deref(listener.Hostname, "") != "" &&
		listener.TLS != nil && ptr.Deref(listener.TLS.Mode, gwapi.TLSModeTerminate) == gwapi.TLSModeTerminate &&
		!slices.ContainsFunc(listener.TLS.CertificateRefs, foreign) &&
		!slices.Contains(commaList(h.GetAnnotations()[cmapi.CertificateIgnoreTLSListeners]), string(listener.Name))
}

func (h *Host) shimCertificate(secret string, issuer cmmeta.IssuerReference) *cmapi.Certificate {
	labels := maps.Clone(h.GetLabels())
	delete(labels, applySetLabel)
	annotations := map[string]string{
		cmacme.ACMECertificateHTTP01ParentRefKind: h.Kind,
		cmacme.ACMECertificateHTTP01ParentRefName: h.GetName(),
	}
	if h.GetAnnotations()[cmacme.IngressEditInPlaceAnnotationKey] == "true" {
		annotations[cmapi.IssueTemporaryCertificateAnnotation] = "true"
	}
	manager := gatewayShim
	if h.Kind == ListenerSetKind {
		manager = listenerSetShim
		if fallback, _ := strconv.ParseBool(h.GetAnnotations()[cmacme.ACMECertificateHTTP01ParentRefFallback]); fallback {
			annotations[cmacme.ACMECertificateHTTP01ParentRefKind] = GatewayKind
			annotations[cmacme.ACMECertificateHTTP01ParentRefName] = h.GatewayRef.Name
			annotations[cmacme.ACMECertificateHTTP01ParentRefNamespace] = h.GatewayRef.Namespace
		}
	}
	kind := schema.GroupVersionKind{Group: gwapi.GroupName, Version: gwapi.GroupVersion.Version, Kind: h.Kind}
	return &cmapi.Certificate{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: h.GetNamespace(), Name: secret, Labels: labels, Annotations: annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(h, kind)},
			ManagedFields:   []metav1.ManagedFieldsEntry{{Manager: manager}},
		},
		Spec: cmapi.CertificateSpec{SecretName: secret, IssuerRef: issuer},
	}
}

func commaList(text string) []string {
	return strings.Fields(strings.ReplaceAll(text, ",", " "))
}
