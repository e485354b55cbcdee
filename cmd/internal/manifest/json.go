package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A value is an object, a list or something else, as JSON.
type value struct {
	json []byte
	line int
	// itemLines are the lines of a list's items, if the value was YAML.
	itemLines []int
}

// An outline is what a value's top level says about it.
type outline struct {
	metav1.TypeMeta
	isMapping, hasMetadata, hasItems bool
	items                            []value
	// length is where the value ends, if it was read that far.
	length int
}

// itemType is the type of a list's items, unless they give their own.
func (o outline) itemType() (itemType metav1.TypeMeta, isList bool) {
	kind, isList := strings.CutSuffix(o.Kind, "List")
	return metav1.TypeMeta{APIVersion: o.APIVersion, Kind: kind}, isList
}

// outline reads the top level of the first JSON value. Unless whole is set, it
// stops as soon as it knows an object's type, which usually comes first.
func (v value) outline(whole bool) (o outline, err error) {
	// The decoder reads a Buffer in place. kubectl allows what these options do.
	tokens := jsontext.NewDecoder(bytes.NewBuffer(v.json),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	first, err := tokens.ReadToken()
	if err != nil || first.Kind() != '{' {
		return o, err
	}
	o.isMapping = true
	for tokens.PeekKind() != '}' {
		key, err := tokens.ReadToken()
		if err != nil {
			return o, err
		}
		switch name := key.String(); name {
		case "apiVersion":
			o.APIVersion, err = readText(tokens, name)
		case "kind":
			o.Kind, err = readText(tokens, name)
		case "items":
			o.hasItems = true
			o.items, err = v.readItems(tokens)
		default:
			o.hasMetadata = o.hasMetadata || name == "metadata"
			_, err = tokens.ReadValue()
		}
		_, isList := o.itemType()
		if err != nil || (!whole && !isList && o.Kind != "" && o.APIVersion != "") {
			return o, err
		}
	}
	_, err = tokens.ReadToken()
	o.length = int(tokens.InputOffset())
	return o, err
}

func readText(tokens *jsontext.Decoder, name string) (text string, err error) {
	raw, err := tokens.ReadValue()
	if err == nil {
		err = json.Unmarshal(raw, &text)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return "", fmt.Errorf("%s must be text, but is of type %s", name, mistyped.Value)
	}
	return text, err
}

// readItems gives an empty slice for an empty list or null, and nil for what is no list.
func (v value) readItems(tokens *jsontext.Decoder) ([]value, error) {
	if kind := tokens.PeekKind(); kind != '[' {
		if _, err := tokens.ReadValue(); err != nil || kind != 'n' {
			return nil, err
		}
		return []value{}, nil
	}
	if _, err := tokens.ReadToken(); err != nil {
		return nil, err
	}
	items, line, counted := []value{}, v.line, 0
	for tokens.PeekKind() != ']' {
		item, err := tokens.ReadValue()
		if err != nil {
			return nil, err
		}
		end := int(tokens.InputOffset())
		start := end - len(item)
		line, counted = line+countLines(v.json[counted:start]), start
		if len(items) < len(v.itemLines) {
			line = v.itemLines[len(items)]
		}
		items = append(items, value{json: v.json[start:end], line: line})
	}
	_, err := tokens.ReadToken()
	return items, err
}

// splitJSON gives the objects of a JSON stream, with their outlines.
func splitJSON(document fragment) (values []value, outlines []outline, err error) {
	text, line := document.text, document.line
	for {
		rest := bytes.TrimLeft(text, " \t\r\n")
		if len(rest) == 0 {
			return values, outlines, nil
		}
		v := value{json: rest, line: line + countLines(text[:len(text)-len(rest)])}
		o, err := v.outline(true)
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			at := v.line + countLines(rest[:min(int(syntax.ByteOffset), len(rest))])
			return nil, nil, fmt.Errorf("it is not valid JSON: line %d: %w", at, syntax.Err)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("it is not valid JSON: %w", err)
		}
		if !o.isMapping {
			return nil, nil, errNoObject
		}
		v.json = rest[:o.length]
		values, outlines = append(values, v), append(outlines, o)
		text, line = rest[o.length:], v.line+countLines(v.json)
	}
}
