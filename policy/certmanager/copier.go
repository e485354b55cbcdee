package certmanager

import (
	"encoding/json"
	"slices"
	"strings"

	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// SecretManager is the field manager under which cert-manager writes a Certificate's Secret.
const SecretManager = "cert-manager-certificates-issuing"

// Karmada is the name of that Copier.
const Karmada = "Karmada"

// A Copier is a controller that writes a Secret from a source of its own. The zero value stands for none.
type Copier struct {
	Name string
	// Certain is false if the Secret has the copier's mark, but it is not known who writes tls.crt.
	Certain bool
	// Source is the original in the same cluster, if the marks name one.
	Source types.NamespacedName
}

// A CopyMark is what a copier leaves on a copy: an annotation, a label or an owner of some kind.
type CopyMark struct {
	Copier, Annotation, Label, OwnerKind string
}

const (
	reflectorSource  = "reflector.v1.k8s.emberstack.com/reflects"
	replicatorSource = "replicator.v1.mittwald.de/replicate-from"
)

// CopyMarks has Karmada first, since it also copies the marks of others. The chart's match conditions list the same.
var CopyMarks = []CopyMark{
	{Copier: Karmada, Annotation: workv1alpha2.WorkNameAnnotation},
	{Copier: "External Secrets", Annotation: "reconcile.external-secrets.io/data-hash"},
	{Copier: "External Secrets", Label: "reconcile.external-secrets.io/managed"},
	{Copier: "External Secrets", OwnerKind: "ExternalSecret"},
	{Copier: "Kyverno", Label: "generate.kyverno.io/policy-name"},
	{Copier: "reflector", Annotation: reflectorSource},
	{Copier: "replicator", Annotation: "replicator.v1.mittwald.de/replicated-from-version"},
	{Copier: "Open Cluster Management", OwnerKind: "AppliedManifestWork"},
	{Copier: "KubeFleet", OwnerKind: "AppliedWork"},
}

func (m CopyMark) isOn(secret metav1.Object) bool {
	_, annotated := secret.GetAnnotations()[m.Annotation]
	_, labelled := secret.GetLabels()[m.Label]
	return annotated || labelled || slices.ContainsFunc(secret.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		return m.OwnerKind != "" && ref.Kind == m.OwnerKind
	})
}

// CopierOf returns the controller that copies the Secret's certificate, if there is one. secret may be nil.
//
// A mark alone proves little: a copier may merge in other keys, or be gone. So the managers of tls.crt decide.
// Karmada's mark is enough unless cert-manager has taken that key over, since Karmada writes the whole Secret.
func CopierOf(secret metav1.Object) (copier Copier, found bool) {
	if secret == nil {
		return Copier{}, false
	}
	i := slices.IndexFunc(CopyMarks, func(mark CopyMark) bool { return mark.isOn(secret) })
	if i < 0 {
		return Copier{}, false
	}
	name := CopyMarks[i].Copier
	managers, known := certificateManagers(secret)
	foreign := slices.ContainsFunc(managers, func(manager string) bool { return manager != SecretManager })
	switch {
	case name == Karmada && (foreign || len(managers) == 0):
		return Copier{Name: name, Certain: true}, true
	case foreign || !known:
		return Copier{Name: name, Certain: foreign, Source: sourceOf(secret)}, true
	default:
		return Copier{}, false
	}
}

func sourceOf(secret metav1.Object) types.NamespacedName {
	for _, key := range []string{reflectorSource, replicatorSource} {
		if namespace, name, found := strings.Cut(secret.GetAnnotations()[key], "/"); found {
			return types.NamespacedName{Namespace: namespace, Name: name}
		}
	}
	labels := secret.GetLabels()
	return types.NamespacedName{
		Namespace: labels["generate.kyverno.io/source-namespace"], Name: labels["generate.kyverno.io/source-name"],
	}
}

// certificateManagers returns the field managers of tls.crt. They are not known in most files, since kubectl drops them.
func certificateManagers(secret metav1.Object) (managers []string, known bool) {
	for _, entry := range secret.GetManagedFields() {
		known = known || entry.FieldsV1 != nil
		if managesCertificate(entry) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers, known
}

func managesCertificate(entry metav1.ManagedFieldsEntry) bool {
	type keys struct {
		Certificate *struct{} `json:"f:tls.crt"`
	}
	var fields struct {
		Data keys `json:"f:data"`
		// A server-side apply keeps the field that it was given.
		StringData keys `json:"f:stringData"`
	}
	return entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil &&
		(fields.Data.Certificate != nil || fields.StringData.Certificate != nil)
}
