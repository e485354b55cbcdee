package certmanager

import (
	"cmp"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"
)

// A Parent is where a solver's route asks to attach, with the CRDs' defaults applied.
type Parent struct {
	Group, Kind, Namespace, Name string
	// Section and Port narrow it to some listeners, where given.
	Section string
	Port    int32
}

// ParentOf resolves a reference made by a route in the namespace.
func ParentOf(ref gwapi.ParentReference, namespace string) Parent {
	return Parent{
		Group:     string(ptr.Deref(ref.Group, gwapi.GroupName)),
		Kind:      string(ptr.Deref(ref.Kind, GatewayKind)),
		Namespace: cmp.Or(string(ptr.Deref(ref.Namespace, "")), namespace),
		Name:      string(ref.Name),
		Section:   string(ptr.Deref(ref.SectionName, "")),
		Port:      ptr.Deref(ref.Port, 0),
	}
}

// Supported reports whether the parent is of a kind whose listeners certfence can read.
func (p Parent) Supported() bool {
	return p.Group == gwapi.GroupName && (p.Kind == GatewayKind || p.Kind == ListenerSetKind)
}

// Find returns the Gateway or ListenerSet that the parent names, or nil.
func (p Parent) Find(cluster Cluster) *Owner {
	if !p.Supported() {
		return nil
	}
	return FindOwner(cluster, p.Kind, p.Namespace, p.Name)
}

// String names the parent in a message.
func (p Parent) String() string { return p.Kind + " " + p.Namespace + "/" + p.Name }

func (p Parent) sameObject(other Parent) bool {
	return p.Kind == other.Kind && p.Namespace == other.Namespace && p.Name == other.Name
}

// Parents are those of one solver's route.
type Parents struct {
	// OfIssuer are named by the issuer's solver.
	OfIssuer []Parent
	// Annotated is added by cert-manager 1.20 and later, and is normally the owner.
	Annotated *Parent
	// Effective are in the Challenge. One that accepts the route is enough.
	Effective []Parent
}

// ParentsOf merges an issuer's solver with the Certificate's annotations, as cert-manager does.
func ParentsOf(cert *cmapi.Certificate, route *cmacme.ACMEChallengeSolverHTTP01GatewayHTTPRoute) Parents {
	parents := Parents{Annotated: annotatedParent(cert)}
	if len(route.ParentRefs) > 0 {
		parents.Effective = make([]Parent, 0, len(route.ParentRefs)+1)
	}
	for _, ref := range route.ParentRefs {
		parent := ParentOf(ref, cert.Namespace)
		parents.OfIssuer = append(parents.OfIssuer, parent)
		// cert-manager sees a duplicate only where the namespace is spelled out.
		if parents.Annotated == nil || ref.Namespace == nil || !parent.sameObject(*parents.Annotated) {
			parents.Effective = append(parents.Effective, parent)
		}
	}
	if parents.Annotated != nil {
		parents.Effective = append(parents.Effective, *parents.Annotated)
	}
	return parents
}

// ParentsInChallenge takes apart a Challenge's solver, in which they are
// already merged. The annotated parent counts as the issuer's too if the
// issuer's solver, which may be nil, names it.
func ParentsInChallenge(
	cert *cmapi.Certificate, merged, ofIssuer *cmacme.ACMEChallengeSolverHTTP01GatewayHTTPRoute,
) Parents {
	var parents Parents
	annotated := annotatedParent(cert)
	namesAnnotated := func(ref gwapi.ParentReference) bool {
		return ParentOf(ref, cert.Namespace).sameObject(*annotated)
	}
	for _, ref := range merged.ParentRefs {
		parent := ParentOf(ref, cert.Namespace)
		parents.Effective = append(parents.Effective, parent)
		if annotated != nil && parent == *annotated {
			parents.Annotated = annotated
			if ofIssuer == nil || !slices.ContainsFunc(ofIssuer.ParentRefs, namesAnnotated) {
				continue
			}
		}
		parents.OfIssuer = append(parents.OfIssuer, parent)
	}
	return parents
}

func annotatedParent(cert *cmapi.Certificate) *Parent {
	kind := cert.Annotations[cmacme.ACMECertificateHTTP01ParentRefKind]
	name := cert.Annotations[cmacme.ACMECertificateHTTP01ParentRefName]
	if kind == "" || name == "" {
		return nil
	}
	namespace := cmp.Or(cert.Annotations[cmacme.ACMECertificateHTTP01ParentRefNamespace], cert.Namespace)
	return &Parent{Group: gwapi.GroupName, Kind: kind, Namespace: namespace, Name: name}
}
