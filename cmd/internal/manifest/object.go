package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	jsonv2 "github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
)

var (
	// decidingKinds are those without which a verdict of "certfence check" could be wrong.
	decidingKinds = []cluster.Kind{
		cluster.Certificate, cluster.Issuer, cluster.ClusterIssuer, cluster.Gateway, cluster.ListenerSet,
		cluster.Ingress, cluster.IngressClass, cluster.Namespace, "PropagationPolicy", "ClusterPropagationPolicy",
	}
	// supportingKinds are the others that it uses.
	supportingKinds = []cluster.Kind{cluster.Secret, "Cluster", "OverridePolicy", "ClusterOverridePolicy"}
)

// object keeps an object of a kind that certfence reads. A fault in one that no verdict needs is only a note.
func (d *decoder) object(typeMeta metav1.TypeMeta, v value) error {
	kind, source := cluster.Kind(typeMeta.Kind), Source{d.file.path, v.line}
	if !inGroup(kind, typeMeta.APIVersion) {
		// cert-manager has no other kinds, so this one is misspelt.
		if typeMeta.APIVersion == cmapi.SchemeGroupVersion.String() && !strings.HasSuffix(typeMeta.Kind, "List") {
			return fmt.Errorf("%s has no kind %q", typeMeta.APIVersion, kind)
		}
		return nil
	}
	if !d.wants(kind, v.json) {
		return nil
	}
	var err error
	if versions := kind.APIVersions(); slices.Contains(versions, typeMeta.APIVersion) {
		err = d.keep(typeMeta, v.json, source)
		if kind == cluster.Ingress && asksForCertificate(v.json) {
			return err
		}
	} else {
		err = fmt.Errorf("certfence reads %s as %s, not as %s",
			withArticle(kind), strings.Join(versions, " or "), typeMeta.APIVersion)
	}
	if err != nil && kind.Optional() {
		d.note(source, "passed over: %v", err)
		return nil
	}
	return err
}

// wants leaves out what would only take memory and cause notes.
func (d *decoder) wants(kind cluster.Kind, object []byte) bool {
	switch {
	case kind == cluster.ConfigMap && d.handwritten:
		return mentions(object, policy.ConfigMapLabel) // other programs have a policy.yaml too
	case d.handwritten:
		return slices.Contains(decidingKinds, kind) || slices.Contains(supportingKinds, kind)
	case kind == "Pod" || kind == "HTTPRoute":
		return mentions(object, cmacme.SolverIdentificationLabelKey)
	default:
		return true
	}
}

// inGroup is false of an unrelated kind with the same name, such as Istio's Gateway.
func inGroup(kind cluster.Kind, apiVersion string) bool {
	versions := kind.APIVersions()
	group, _, _ := strings.Cut(apiVersion, "/")
	return len(versions) > 0 && (versions[0] == apiVersion || strings.HasPrefix(versions[0], group+"/"))
}

func withArticle(kind cluster.Kind) string {
	if strings.ContainsAny(string(kind[:1]), "AEIO") {
		return "an " + string(kind)
	}
	return "a " + string(kind)
}

func mentions(data []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(data, []byte(word)) })
}

func asksForCertificate(ingress []byte) bool {
	return mentions(ingress, "cert-manager.io/", "kubernetes.io/tls-acme")
}

// isPolicy looks for the label too, so that an error can name a misspelt key.
func isPolicy(configMap []byte) bool {
	return mentions(configMap, policy.ConfigMapKey, policy.ConfigMapLabel)
}

func (d *decoder) keep(typeMeta metav1.TypeMeta, data []byte, source Source) error {
	kind := cluster.Kind(typeMeta.Kind)
	if kind == cluster.Secret || (kind == cluster.ConfigMap && !isPolicy(data)) {
		data = metadataOf(data)
	}
	entry := Entry{Source: source}
	entry.Templated = d.handwritten && mentions(data, placeholderStarts...) && placeholder.Match(data)
	object, unknown, err := d.unmarshal(kind, data)
	if err != nil && entry.Templated {
		data, entry.Unfilled = dropUnfilled(kind, data)
		object, unknown, err = d.unmarshal(kind, data)
	}
	entry.Object = object
	if err != nil {
		return fmt.Errorf("%s %q: %w", kind, object.GetName(), explainMistyped(err))
	}
	object.GetObjectKind().SetGroupVersionKind(typeMeta.GroupVersionKind())
	object.SetName(cmp.Or(object.GetName(), object.GetGenerateName()))
	if object.GetName() == "" {
		return fmt.Errorf("the %s has no metadata.name", kind)
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), d.namespace))
	if !kind.Namespaced() {
		object.SetNamespace("")
	}
	if d.handwritten {
		if err := d.checkNames(kind, &entry); err != nil {
			return fmt.Errorf("%s %q: %w", kind, object.GetName(), err)
		}
		for _, field := range unknown {
			d.note(source, "%s has the %v, which was ignored", Name(object), field)
		}
	}
	cluster.Trim(object)
	d.entries = append(d.entries, entry)
	return nil
}

// unmarshal decodes with encoding/json/v2, which is the faster by far but stops
// at the first fault. Kubernetes' own decoder then says what all of them are.
func (d *decoder) unmarshal(kind cluster.Kind, data []byte) (object client.Object, unknown []error, err error) {
	object = kind.New()
	if jsonv2.Unmarshal(data, object, jsonv2.RejectUnknownMembers(d.handwritten)) == nil {
		return object, nil, nil
	}
	object = kind.New()
	unknown, err = kjson.UnmarshalStrict(data, object, kjson.DisallowUnknownFields)
	return object, unknown, err
}

func metadataOf(object []byte) []byte {
	var only struct {
		Metadata json.RawMessage `json:"metadata"`
	}
	_ = utiljson.Unmarshal(object, &only) // it is known to be a JSON object
	return fmt.Appendf(nil, `{"metadata":%s}`, cmp.Or(string(only.Metadata), "null"))
}

// checkNames catches a typo that would otherwise show only as a reference that matches nothing.
func (d *decoder) checkNames(kind cluster.Kind, entry *Entry) error {
	if !slices.Contains(decidingKinds, kind) {
		return nil
	}
	name, namespace := entry.Object.GetName(), entry.Object.GetNamespace()
	namespaceFaults := validation.ValidateNamespaceName(cmp.Or(namespace, metav1.NamespaceDefault), false)
	for _, field := range []struct {
		path, value string
		faults      []string
	}{
		{"metadata.name", name, validation.NameIsDNSSubdomain(name, entry.Object.GetGenerateName() != "")},
		{"metadata.namespace", namespace, namespaceFaults},
	} {
		switch {
		case len(field.faults) == 0 || Placeholder(field.value) != "":
		case IsStandIn(field.value):
			entry.Templated = true
			d.note(entry.Source, "%s is %q, which is not valid, so it was taken for a placeholder",
				field.path, field.value)
		default:
			return fmt.Errorf("%s is %q: %s", field.path, field.value, field.faults[0])
		}
	}
	return nil
}

func (d *decoder) note(source Source, format string, args ...any) {
	d.notes = append(d.notes, source.String()+": "+fmt.Sprintf(format, args...))
}

// Name names an object in a message, as in "Gateway edge/public".
func Name(object client.Object) string {
	key := cluster.KeyOf(object)
	return string(key.Kind) + " " + strings.TrimPrefix(key.Namespace+"/"+key.Name, "/")
}

// explainMistyped words a decoding error in YAML's terms and not in Go's.
func explainMistyped(err error) error {
	mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	return fmt.Errorf("%s must be %s, but is of type %s", mistyped.Field, describeType(mistyped.Type), mistyped.Value)
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "a mapping"
	default:
		return "a whole number"
	}
}
