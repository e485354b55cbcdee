package karmada

import (
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"
)

// asStored copies a manifest as Karmada reads it from the API server: with its defaults, and its policy's claim.
// An override may add to those fields or replace them, and would fail on the manifest itself.
func asStored(manifest client.Object, claimant *policy) client.Object {
	object := manifest.DeepCopyObject().(client.Object)
	// kubectl apply writes this annotation, and certfence drops it from what it reads.
	annotations, added := labels.Set{corev1.LastAppliedConfigAnnotation: ""}, labels.Set{}
	if claimant != nil {
		nameAnnotation, idLabel := claimant.claimKeys()
		annotations[nameAnnotation], added[idLabel] = claimant.GetName(), string(claimant.GetUID())
		if namespace := claimant.GetNamespace(); namespace != "" {
			annotations[policyv1alpha1.PropagationPolicyNamespaceAnnotation] = namespace
		}
	}
	switch o := object.(type) {
	case *corev1.Namespace:
		added[corev1.LabelMetadataName] = o.Name
	case *gwapi.Gateway:
		defaultGateway(&o.Spec)
	case *gwapi.ListenerSet:
		orDefault(&o.Spec.ParentRef.Group, gwapi.GroupName)
		orDefault(&o.Spec.ParentRef.Kind, "Gateway")
		for i := range o.Spec.Listeners {
			defaultListener((*gwapi.Listener)(&o.Spec.Listeners[i]))
		}
	case cmapi.GenericIssuer:
		defaultIssuer(o.GetSpec())
	}
	object.SetLabels(labels.Merge(added, object.GetLabels()))
	object.SetAnnotations(labels.Merge(annotations, object.GetAnnotations()))
	return object
}

func defaultGateway(spec *gwapi.GatewaySpec) {
	for i := range spec.Listeners {
		defaultListener(&spec.Listeners[i])
	}
	for i := range spec.Addresses {
		orDefault(&spec.Addresses[i].Type, gwapi.IPAddressType)
	}
	if allowed := spec.AllowedListeners; allowed != nil {
		orDefault(&orDefault(&allowed.Namespaces, gwapi.ListenerNamespaces{}).From, gwapi.NamespacesFromNone)
	}
}

func defaultListener(listener *gwapi.Listener) {
	routes := orDefault(&listener.AllowedRoutes, gwapi.AllowedRoutes{})
	orDefault(&orDefault(&routes.Namespaces, gwapi.RouteNamespaces{}).From, gwapi.NamespacesFromSame)
	for i := range routes.Kinds {
		orDefault(&routes.Kinds[i].Group, gwapi.GroupName)
	}
	if tls := listener.TLS; tls != nil {
		orDefault(&tls.Mode, gwapi.TLSModeTerminate)
		for i := range tls.CertificateRefs {
			orDefault(&tls.CertificateRefs[i].Group, "")
			orDefault(&tls.CertificateRefs[i].Kind, "Secret")
		}
	}
}

func defaultIssuer(spec *cmapi.IssuerSpec) {
	if spec.ACME == nil {
		return
	}
	for _, solver := range spec.ACME.Solvers {
		if solver.HTTP01 == nil || solver.HTTP01.GatewayHTTPRoute == nil {
			continue
		}
		parents := solver.HTTP01.GatewayHTTPRoute.ParentRefs
		for i := range parents {
			orDefault(&parents[i].Group, gwapi.GroupName)
			orDefault(&parents[i].Kind, "Gateway")
		}
	}
}

// orDefault sets a field that is nil, and returns the field.
func orDefault[T any](field **T, value T) *T {
	if *field == nil {
		*field = &value
	}
	return *field
}
