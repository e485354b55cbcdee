package admit

import (
	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/cluster"
)

// A review is an AdmissionReview cut down to what certfence reads, so that one
// pass decodes it all. Answers are patches, so the other fields come to no harm.
type review struct {
	Request *request `json:"request"`
}

type request struct {
	UID         types.UID               `json:"uid"`
	Kind        metav1.GroupVersionKind `json:"kind"`
	SubResource string                  `json:"subResource"`
	Namespace   string                  `json:"namespace"`
	Operation   admissionv1.Operation   `json:"operation"`
	DryRun      bool                    `json:"dryRun"`
	Options     struct {
		FieldManager string `json:"fieldManager"`
	} `json:"options"`
	Object    *object `json:"object"`
	OldObject *object `json:"oldObject"`
}

// An object is a Certificate, a CertificateRequest, an Order or a Challenge, or a Secret's metadata.
type object struct {
	Metadata struct {
		Name              string                  `json:"name"`
		GenerateName      string                  `json:"generateName"`
		UID               types.UID               `json:"uid"`
		Generation        int64                   `json:"generation"`
		CreationTimestamp metav1.Time             `json:"creationTimestamp"`
		Labels            map[string]string       `json:"labels"`
		Annotations       map[string]string       `json:"annotations"`
		OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
		DeletionTimestamp *metav1.Time            `json:"deletionTimestamp"`
		ManagedFields     []manager               `json:"managedFields"`
	} `json:"metadata"`
	Spec struct {
		// A request's fields are among a Certificate's, as are an Order's but for the next two.
		cmapi.CertificateSpec

		Profile  string `json:"profile"`
		Replaces string `json:"replaces"`

		DNSName  string                     `json:"dnsName"`
		Wildcard bool                       `json:"wildcard"`
		Solver   cmacme.ACMEChallengeSolver `json:"solver"`
	} `json:"spec"`
	Status cmapi.CertificateStatus `json:"status"`
}

// A manager is an entry of managedFields, without the fields.
type manager struct {
	Name string `json:"manager"`
}

// lacksObject reports whether the request has no object, or is an update with no old one.
func (r *request) lacksObject() bool {
	return r.Object == nil || (r.Operation == admissionv1.Update && r.OldObject == nil)
}

// guarded returns the request's kind, or "" if it is nothing that certfence
// evaluates. However wide the registration, deletes and status writes pass.
func (r *request) guarded() cluster.Kind {
	kind := cluster.Kind(r.Kind.Kind)
	var guarded bool
	switch kind {
	case cluster.Certificate:
		guarded = r.Operation == admissionv1.Create || r.Operation == admissionv1.Update
	case cluster.CertificateRequest, cluster.Order, cluster.Challenge:
		guarded = r.Operation == admissionv1.Create
	case cluster.Secret:
		guarded = r.Operation == admissionv1.Update
	}
	if !guarded || r.SubResource != "" || metav1.GroupVersionKind(kind.GroupVersionKind()) != r.Kind {
		return ""
	}
	return kind
}

func (o *object) meta(namespace string) metav1.ObjectMeta {
	m := &o.Metadata
	meta := metav1.ObjectMeta{
		Namespace: namespace, Name: m.Name, GenerateName: m.GenerateName, UID: m.UID,
		Generation: m.Generation, CreationTimestamp: m.CreationTimestamp,
		Labels: m.Labels, Annotations: m.Annotations, OwnerReferences: m.OwnerReferences,
	}
	for _, entry := range m.ManagedFields {
		meta.ManagedFields = append(meta.ManagedFields, metav1.ManagedFieldsEntry{Manager: entry.Name})
	}
	return meta
}

func (o *object) certificate(namespace string) *cmapi.Certificate {
	return &cmapi.Certificate{ObjectMeta: o.meta(namespace), Spec: o.Spec.CertificateSpec, Status: o.Status}
}

func (o *object) certificateRequest(namespace string) *cmapi.CertificateRequest {
	spec := cmapi.CertificateRequestSpec{IssuerRef: o.Spec.IssuerRef}
	return &cmapi.CertificateRequest{ObjectMeta: o.meta(namespace), Spec: spec}
}

func (o *object) order(namespace string) *cmacme.Order {
	s := &o.Spec
	return &cmacme.Order{
		ObjectMeta: o.meta(namespace),
		Spec: cmacme.OrderSpec{
			IssuerRef: s.IssuerRef, CommonName: s.CommonName, DNSNames: s.DNSNames, IPAddresses: s.IPAddresses,
		},
	}
}

func (o *object) challenge(namespace string) *cmacme.Challenge {
	s := &o.Spec
	spec := cmacme.ChallengeSpec{IssuerRef: s.IssuerRef, DNSName: s.DNSName, Wildcard: s.Wildcard, Solver: s.Solver}
	return &cmacme.Challenge{ObjectMeta: o.meta(namespace), Spec: spec}
}
