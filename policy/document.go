package policy

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	goyaml "go.yaml.in/yaml/v3"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

const (
	maxDocumentBytes  = 256 << 10
	maxReportedErrors = 5
)

// A Document is one valid policy.yaml. It remembers which fields were given,
// since only those override earlier documents.
type Document struct {
	json []byte
}

// Parse reads one policy.yaml. An error names the path of each faulty field.
func Parse(text string) (*Document, error) {
	if len(text) > maxDocumentBytes {
		return nil, fmt.Errorf("the policy has %d bytes; the limit is %d", len(text), maxDocumentBytes)
	}
	data, err := soleDocument(text)
	if err != nil {
		return nil, err
	}
	parsed := Default()
	faults, err := strictjson.UnmarshalStrict(data, parsed)
	if err != nil {
		return nil, explainMistyped(err)
	}
	for _, fault := range parsed.validate() {
		faults = append(faults, fault)
	}
	if len(faults) > 0 {
		return nil, utilerrors.NewAggregate(faults[:min(len(faults), maxReportedErrors)])
	}
	return &Document{json: data}, nil
}

// soleDocument refuses a second YAML document, which a plain decode would silently drop.
func soleDocument(text string) ([]byte, error) {
	const empty = "null"
	found := []byte(empty)
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		if err == nil {
			document, err = toJSON(document)
		}
		switch {
		case err != nil:
			return nil, err
		case string(document) == empty:
		case string(found) != empty:
			return nil, errors.New("the policy has several YAML documents; give each its own ConfigMap")
		default:
			found = document
		}
	}
}

// toJSON checks the expanded size first, since aliases let a small document expand to gigabytes.
func toJSON(document []byte) ([]byte, error) {
	var tree goyaml.Node
	if err := goyaml.Unmarshal(document, &tree); err != nil {
		return nil, err
	}
	if expandedSize(&tree, map[*goyaml.Node]int{}) > maxDocumentBytes {
		return nil, fmt.Errorf("the policy expands to more than %d bytes through its aliases", maxDocumentBytes)
	}
	return yaml.YAMLToJSONStrict(document)
}

func expandedSize(node *goyaml.Node, anchored map[*goyaml.Node]int) int {
	size := 1 + len(node.Value) + anchored[node.Alias]
	for _, child := range node.Content {
		size = min(size+expandedSize(child, anchored), maxDocumentBytes+1)
	}
	if node.Anchor != "" {
		anchored[node] = size
	}
	return size
}

// explainMistyped rewrites a decoding error in YAML's terms instead of Go's.
func explainMistyped(err error) error {
	mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	wanted := map[reflect.Kind]string{
		reflect.Bool: "true or false", reflect.Int: "a number", reflect.String: "text",
		reflect.Slice: "a list", reflect.Struct: "a mapping",
	}[mistyped.Type.Kind()]
	path := mistyped.Field
	if path == "" {
		path = "the policy"
	}
	return fmt.Errorf("%s: must be %s, but is of type %s", path, wanted, mistyped.Value)
}

// Merge lays documents over the defaults, in order. Later fields win and a
// list replaces a list, except that exemptions add up.
func Merge(documents ...*Document) *Policy {
	merged := Default()
	for _, document := range documents {
		document.layOver(merged)
	}
	return merged
}

func (d *Document) layOver(p *Policy) {
	// Decoding onto p leaves what the document does not give. It would blend
	// two redirect targets or two authorities, so those are taken whole.
	var whole struct {
		Topology struct {
			Redirect *RedirectTarget `json:"redirect"`
		} `json:"topology"`
		Preflight struct {
			Authorities []Authority `json:"authorities"`
		} `json:"preflight"`
	}
	earlier := p.Exemptions
	p.Exemptions = nil
	// Parse has decoded the same bytes, so neither can fail.
	_ = json.Unmarshal(d.json, p)
	_ = json.Unmarshal(d.json, &whole)
	p.Exemptions = slices.Concat(earlier, p.Exemptions)
	if whole.Topology.Redirect != nil {
		p.Topology.Redirect = *whole.Topology.Redirect
	}
	if whole.Preflight.Authorities != nil {
		p.Preflight.Authorities = whole.Preflight.Authorities
	}
}
