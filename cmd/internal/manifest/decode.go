package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A decoder collects the objects of YAML and JSON streams.
type decoder struct {
	namespace string
	strict    bool
	// inFolder passes over YAML that is no manifest, such as a chart's values.
	inFolder bool

	objects   []client.Object
	sawObject bool
}

// Decode reads the objects in UTF-8 text.
func Decode(text []byte) ([]client.Object, error) {
	var d decoder
	err := d.stream(text)
	return d.objects, err
}

// HasObjects reports whether text starts with a Kubernetes object or list.
func HasObjects(text []byte) bool {
	var d decoder
	_ = d.stream(text) // Decode would report it
	return d.sawObject
}

func (d *decoder) stream(text []byte) error {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for number, line := 1, 1; ; number++ {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = d.document(document)
		}
		if err != nil {
			return fmt.Errorf("document %d, which starts at line %d: %w", number, line, err)
		}
		line += bytes.Count(document, []byte("\n")) + 1
	}
}

// document decodes the text between two separators: one YAML value, or any number in JSON.
func (d *decoder) document(text []byte) error {
	if bytes.IndexByte(text, 0) >= 0 {
		return errors.New("it is not text; save it as UTF-8, or as UTF-16 with a byte-order mark")
	}
	// In these two cases YAML would keep one object, and drop the others unseen.
	if bytes.Contains(text, []byte("\r---")) {
		return errors.New("its lines end in CR alone; save it with LF or CRLF")
	}
	if bytes.Count(append([]byte("\n"), text...), []byte("\nkind:")) > 1 {
		return errors.New(`it has "kind" twice; put a line of --- between objects`)
	}
	values := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), len(text))
	for {
		var value json.RawMessage
		err := values.Decode(&value)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = d.value(value, metav1.TypeMeta{})
		}
		if err != nil {
			return err
		}
	}
}

// value decodes an object or a list. The items of a typed list may leave their type implied.
func (d *decoder) value(data json.RawMessage, implied metav1.TypeMeta) error {
	if len(data) == 0 || string(data) == "null" {
		return nil
	}
	header := struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        json.RawMessage `json:"metadata"`
		Items           json.RawMessage `json:"items"`
	}{TypeMeta: implied}
	err := utiljson.Unmarshal(data, &header)
	itemKind, isList := strings.CutSuffix(header.Kind, "List")
	switch {
	case d.inFolder && header.Kind == "" && header.Metadata == nil && header.Items == nil:
		return nil
	case data[0] != '{':
		return errors.New("it is not a Kubernetes object, which is a mapping with an apiVersion and a kind")
	case err != nil:
		return explainMistyped(err)
	case header.Kind == "":
		return errors.New("it has no kind")
	case isList && header.Items != nil:
		d.sawObject = true
		return d.items(header.Items, metav1.TypeMeta{APIVersion: header.APIVersion, Kind: itemKind})
	case header.APIVersion == "":
		return fmt.Errorf("the %s has no apiVersion", header.Kind)
	default:
		d.sawObject = true
		return d.object(header.TypeMeta, header.Metadata, data)
	}
}

func (d *decoder) items(list json.RawMessage, implied metav1.TypeMeta) error {
	var items []json.RawMessage
	if err := json.Unmarshal(list, &items); err != nil {
		return errors.New("items must be a list")
	}
	for i, item := range items {
		if err := d.value(item, implied); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

func (d *decoder) object(typeMeta metav1.TypeMeta, metadata, data json.RawMessage) error {
	kind, err := findKind(typeMeta)
	if kind == nil {
		return err
	}
	if kind.metadataOnly != nil && kind.metadataOnly(data) {
		data = fmt.Appendf(nil, `{"metadata":%s}`, cmp.Or(string(metadata), "null"))
	}
	object := kind.empty()
	if err := utiljson.Unmarshal(data, object); err != nil {
		return fmt.Errorf("%s %q: %w", typeMeta.Kind, object.GetName(), explainMistyped(err))
	}
	if object.SetName(cmp.Or(object.GetName(), object.GetGenerateName())); object.GetName() == "" {
		return fmt.Errorf("the %s has no metadata.name", typeMeta.Kind)
	}
	if object.SetNamespace(cmp.Or(object.GetNamespace(), d.namespace)); kind.clusterScoped {
		object.SetNamespace("")
	}
	if d.strict {
		if err := checkNames(object); err != nil {
			return fmt.Errorf("%s %q: %w", typeMeta.Kind, object.GetName(), err)
		}
	}
	d.objects = append(d.objects, Slim(object))
	return nil
}

// checkNames catches a slip that would otherwise show only as a reference that matches nothing.
func checkNames(object metav1.Object) error {
	if faults := validation.NameIsDNSSubdomain(object.GetName(), object.GetGenerateName() != ""); len(faults) > 0 {
		return fmt.Errorf("metadata.name: %s", faults[0])
	}
	if faults := validation.ValidateNamespaceName(object.GetNamespace(), false); len(faults) > 0 && object.GetNamespace() != "" {
		return fmt.Errorf("metadata.namespace is %q: %s", object.GetNamespace(), faults[0])
	}
	return nil
}

// explainMistyped words a decoding error in YAML's terms and not in Go's.
func explainMistyped(err error) error {
	mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	return fmt.Errorf("%s must be %s, but is of type %s", mistyped.Field, describeType(mistyped.Type), mistyped.Value)
}
