package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
)

var (
	decidingKinds = []cluster.Kind{
		cluster.Certificate, cluster.Issuer, cluster.ClusterIssuer, cluster.Gateway, cluster.ListenerSet,
		cluster.Ingress, cluster.IngressClass, cluster.Namespace, "PropagationPolicy", "ClusterPropagationPolicy",
	}
	supportingKinds = []cluster.Kind{cluster.Secret, "Cluster", "OverridePolicy", "ClusterOverridePolicy"}
)

// IsManifest is false of other programs' YAML, such as a chart's values.
func (d *Document) IsManifest() bool {
	var top struct {
		Metadata jsontext.Value `json:"metadata"`
		Items    jsontext.Value `json:"items"`
	}
	return d.Kind != "" || (json.Unmarshal(d.JSON, &top, asKubernetes) == nil && len(top.Metadata)+len(top.Items) > 0)
}

// objects decodes what an API server has written.
func (r Reader) objects(documents []*Document) ([]client.Object, error) {
	return flatMap(documents, func(d *Document) ([]client.Object, error) {
		entry, err := decoder{Document: *d, namespace: r.Namespace}.entry()
		if entry.Object == nil {
			return nil, err
		}
		return []client.Object{entry.Object}, nil
	})
}

// Entries decodes what people have written, which may have typos and placeholders. There is
// an entry for each document, with no Object if it is of an unrelated kind or was skipped.
func (r Reader) Entries(documents []*Document) ([]Entry, error) {
	return flatMap(documents, func(d *Document) ([]Entry, error) {
		entry, err := decoder{Document: *d, namespace: r.Namespace, handwritten: true}.entry()
		return []Entry{entry}, err
	})
}

// A decoder turns one document into an object.
type decoder struct {
	Document
	namespace   string
	handwritten bool
}

// entry decodes a kind that certfence reads. A fault in one that no verdict needs is only a note.
func (d decoder) entry() (entry Entry, err error) {
	kind := cluster.Kind(d.Kind)
	entry.Source = d.Source
	switch versions := kind.APIVersions(); {
	case d.JSON[0] != '{':
		return entry, d.Errorf("it is not a Kubernetes object, which is a mapping with an apiVersion and a kind")
	case kind == "":
		return entry, d.Errorf("it has no kind")
	case strings.HasSuffix(d.Kind, "List"):
		return entry, nil // it is empty
	case d.APIVersion == "":
		return entry, d.Errorf("the %s has no apiVersion", kind)
	case !InGroup(kind, d.APIVersion) && d.APIVersion == cmapi.SchemeGroupVersion.String():
		return entry, d.Errorf("%s has no kind %q", d.APIVersion, kind)
	case !InGroup(kind, d.APIVersion) || !d.wanted():
		return entry, nil
	case !slices.Contains(versions, d.APIVersion):
		err = fmt.Errorf("certfence reads %s as %s, not as %s", kind, strings.Join(versions, " or "), d.APIVersion)
	default:
		if err = d.decode(&entry); err == nil {
			return entry, nil
		}
		if kind == cluster.Ingress && mentions(d.JSON, "cert-manager.io/", "kubernetes.io/tls-acme") {
			return Entry{}, d.Errorf("%w", err)
		}
	}
	if kind.Optional() {
		return Entry{Source: d.Source, Notes: []string{fmt.Sprintf("%s: skipped: %v", d.Source, err)}}, nil
	}
	return Entry{}, d.Errorf("%w", err)
}

// wanted leaves out what would only take memory and cause notes.
func (d decoder) wanted() bool {
	switch kind := cluster.Kind(d.Kind); {
	case kind == cluster.ConfigMap && d.handwritten:
		return mentions(d.JSON, policy.ConfigMapLabel) // other programs have a policy.yaml too
	case d.handwritten:
		return Checked(d.Kind)
	case kind == cluster.HTTPRoute:
		return mentions(d.JSON, cmacme.SolverIdentificationLabelKey)
	default:
		return true
	}
}

// Decides reports whether a verdict of "certfence check" could be wrong without the objects of a kind.
func Decides(kind string) bool { return slices.Contains(decidingKinds, cluster.Kind(kind)) }

// Checked reports whether "certfence check" uses a kind.
func Checked(kind string) bool {
	return Decides(kind) || slices.Contains(supportingKinds, cluster.Kind(kind))
}

// InGroup is false of an unrelated kind with the same name, such as Istio's Gateway.
func InGroup(kind cluster.Kind, apiVersion string) bool {
	versions := kind.APIVersions()
	group, _, _ := strings.Cut(apiVersion, "/")
	return len(versions) > 0 && (versions[0] == apiVersion || strings.HasPrefix(versions[0], group+"/"))
}

func (d decoder) decode(entry *Entry) error {
	kind := cluster.Kind(d.Kind)
	// The label counts too, so that an error can name a misspelt key.
	configures := []string{policy.ConfigMapKey, policy.ConfigMapLabel, "ControllerConfiguration"}
	switch {
	case kind == cluster.Secret:
		d.JSON = cluster.TrimSecretJSON(d.JSON)
	case kind == cluster.ConfigMap && !mentions(d.JSON, configures...):
		d.JSON = d.MetadataOnly()
	}
	entry.Templated = d.handwritten && mentions(d.JSON, placeholderStarts...) && placeholder.Match(d.JSON)
	unknown, err := d.unmarshal(entry)
	if err != nil {
		var named metav1.PartialObjectMetadata
		_ = json.Unmarshal(d.MetadataOnly(), &named, asKubernetes) // the name only adds to the error
		return fmt.Errorf("%s %q: %w", kind, named.Name, err)
	}
	object := entry.Object
	object.GetObjectKind().SetGroupVersionKind(d.GroupVersionKind())
	object.SetName(cmp.Or(object.GetName(), object.GetGenerateName()))
	if object.GetName() == "" {
		return fmt.Errorf("the %s has no metadata.name", kind)
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), d.namespace))
	if !kind.Namespaced() {
		object.SetNamespace("")
	}
	if d.handwritten && Decides(d.Kind) {
		if err := checkNames(entry); err != nil {
			return fmt.Errorf("%s %q: %w", kind, object.GetName(), err)
		}
	}
	for _, field := range unknown {
		entry.note("%s has the unknown field %q, which was ignored", Name(object), field)
	}
	cluster.Trim(object)
	return nil
}

// unmarshal sets the entry's Object. The decoder stops at an unknown field, and at a placeholder
// where no text can be, such as a port. Each of those is taken out, and the decoder run again.
func (d decoder) unmarshal(entry *Entry) (unknown []string, err error) {
	const maxUnknown, maxUnfilled = 10, 100
	for unfilled := 0; ; {
		entry.Object = cluster.Kind(d.Kind).New()
		strict := json.RejectUnknownMembers(d.handwritten && len(unknown) < maxUnknown)
		err := json.Unmarshal(d.JSON, entry.Object, asKubernetes, strict)
		fault, ok := errors.AsType[*json.SemanticError](err)
		if !ok {
			return unknown, err
		}
		var value, field string
		d.JSON, field, value = without(d.JSON, fault.JSONPointer)
		switch path := fieldPath(fault.JSONPointer); {
		case errors.Is(err, json.ErrUnknownName):
			unknown = append(unknown, path)
		case entry.Templated && Placeholder(value) != "" && unfilled < maxUnfilled:
			entry.Unfilled, unfilled = labels.Merge(entry.Unfilled, labels.Set{field: Placeholder(value)}), unfilled+1
		case fault.Err != nil:
			return nil, fmt.Errorf("%s: %w", path, fault.Err)
		default:
			return nil, fmt.Errorf("%s must be %s", path, describeType(fault.GoType))
		}
	}
}

// without takes a value out of a JSON object. It returns the name of its field, and the value if that is text.
func without(object []byte, pointer jsontext.Pointer) (rest []byte, field, text string) {
	var root any
	_ = json.Unmarshal(object, &root, asKubernetes) // it has been parsed before
	value, remove := root, func() {}
	for token := range pointer.Tokens() {
		switch parent := value.(type) {
		case map[string]any:
			field, value, remove = token, parent[token], func() { delete(parent, token) }
		case []any:
			if i, _ := strconv.Atoi(token); i < len(parent) {
				value, remove = parent[i], func() { parent[i] = nil }
			}
		}
	}
	remove()
	text, _ = value.(string)
	rest, _ = json.Marshal(root, json.Deterministic(true)) // it came from JSON
	return rest, field, text
}

// MetadataOnly returns the object's JSON without anything but its type and metadata.
func (d *Document) MetadataOnly() []byte {
	var only struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        jsontext.Value `json:"metadata"`
	}
	_ = json.Unmarshal(d.JSON, &only, asKubernetes) // it has been parsed before
	only.TypeMeta = d.TypeMeta
	data, _ := json.Marshal(only, asKubernetes)
	return data
}

// checkNames catches a typo that would otherwise show only as a reference that matches nothing.
func checkNames(entry *Entry) error {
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
			entry.note("%s is %q, which is not valid, so it was taken for a placeholder", field.path, field.value)
		default:
			return fmt.Errorf("%s is %q: %s", field.path, field.value, field.faults[0])
		}
	}
	return nil
}

func (e *Entry) note(format string, args ...any) {
	e.Notes = append(e.Notes, e.Source.String()+": "+fmt.Sprintf(format, args...))
}

// Name names an object in a message, as in "Gateway edge/public".
func Name(object client.Object) string { return cluster.KeyOf(object).String() }

// describeType uses the terms of YAML, not those of Go.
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
