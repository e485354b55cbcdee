package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseYAML gives the root of each document in the text. Their lines count from the start of the text.
func parseYAML(part fragment, limits *limits) ([]*yaml.Node, error) {
	if err := limits.checkText(part.text); err != nil {
		return nil, err
	}
	roots, err := parseRoots(bytes.NewReader(part.text))
	if err != nil {
		return nil, explainSyntax(part)
	}
	for _, root := range roots {
		if bytes.Contains(part.text, []byte("{{")) && hasBareAction(root) {
			return nil, errTemplate
		}
		if err := limits.checkAliases(root, part.text); err != nil {
			return nil, err
		}
	}
	return roots, nil
}

func parseRoots(input io.Reader) (roots []*yaml.Node, err error) {
	parser := yaml.NewDecoder(input)
	for {
		var document yaml.Node
		err := parser.Decode(&document)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

// explainSyntax says why text does not parse.
func explainSyntax(part fragment) error {
	if bytes.IndexByte(part.text, 0) >= 0 {
		return errors.New("it is not text; save it as UTF-8, or as UTF-16 with a byte-order mark")
	}
	if isTemplate(part.text) {
		return errTemplate
	}
	// Blank lines in front make the parser's line numbers those of the file.
	padding := strings.NewReader(strings.Repeat("\n", part.line-1))
	_, err := parseRoots(io.MultiReader(padding, bytes.NewReader(part.text)))
	return fmt.Errorf("it is not valid YAML: %s", strings.TrimPrefix(fmt.Sprint(err), "yaml: "))
}

// valueOf converts a node of a fragment that starts at firstLine. It does what
// sigs.k8s.io/yaml does for kubectl, but from a tree that has line numbers and
// whose aliases have been measured, and in far less time.
func valueOf(node *yaml.Node, firstLine int) (value, error) {
	node = resolve(node)
	v := value{line: firstLine + node.Line - 1}
	kinds := 0
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		key := node.Content[i]
		// YAML takes such a comment for a part of the next key, which would then be lost.
		isComment := strings.HasPrefix(key.Value, "//") || strings.HasPrefix(key.Value, "/*")
		if isComment && key.Style == 0 && node.Style == yaml.FlowStyle {
			return v, fmt.Errorf("line %d has a comment, which JSON does not allow", firstLine+key.Line-1)
		}
		switch key.Value {
		case "kind":
			kinds++
		case "items":
			for _, item := range resolve(node.Content[i+1]).Content {
				v.itemLines = append(v.itemLines, firstLine+item.Line-1)
			}
		}
	}
	if kinds > 1 {
		return v, errors.New(`it has "kind" twice; put a line of --- between objects`)
	}
	v.json = appendJSON(make([]byte, 0, 512), node)
	return v, nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func appendJSON(out []byte, node *yaml.Node) []byte {
	node = resolve(node)
	switch node.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		for i, field := range fieldsOf(node) {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(append(appendString(out, field.name), ':'), field.value)
		}
		return append(out, '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range node.Content {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	default:
		return appendScalar(out, node)
	}
}

type field struct {
	name  string
	value *yaml.Node
}

// fieldsOf applies merge keys. As for kubectl, the last value of a key counts.
func fieldsOf(mapping *yaml.Node) []field {
	fields, at := make([]field, 0, len(mapping.Content)/2), map[string]int{}
	set := func(f field) {
		if i, found := at[f.name]; found {
			fields[i] = f
		} else {
			at[f.name], fields = len(fields), append(fields, f)
		}
	}
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		key, value := resolve(mapping.Content[i]), resolve(mapping.Content[i+1])
		if key.Tag != "!!merge" {
			set(field{key.Value, value})
			continue
		}
		merged := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			merged = value.Content
		}
		for _, source := range slices.Backward(merged) {
			for _, f := range fieldsOf(resolve(source)) {
				set(f)
			}
		}
	}
	return fields
}

// oldBooleans are those of YAML 1.1, which kubectl follows.
var oldBooleans = map[string]string{
	"y": "true", "Y": "true", "yes": "true", "Yes": "true", "YES": "true",
	"on": "true", "On": "true", "ON": "true",
	"n": "false", "N": "false", "no": "false", "No": "false", "NO": "false",
	"off": "false", "Off": "false", "OFF": "false",
}

func appendScalar(out []byte, node *yaml.Node) []byte {
	switch node.Tag {
	case "!!null", "!!bool", "!!int", "!!float", "!!binary":
		var scalar any
		if node.Decode(&scalar) == nil {
			if encoded, err := json.Marshal(scalar); err == nil {
				return append(out, encoded...)
			}
		}
	case "!!str":
		if boolean, found := oldBooleans[node.Value]; found && node.Style == 0 {
			return append(out, boolean...)
		}
	}
	return appendString(out, node.Value)
}

func appendString(out []byte, text string) []byte {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		encoded, _ := json.Marshal(text) // a string always encodes
		return append(out, encoded...)
	}
	return append(append(append(out, '"'), text...), '"')
}
