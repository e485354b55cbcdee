package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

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

// A span takes the length of a JSON value, and does not copy it.
type span int

func (s *span) UnmarshalJSON(data []byte) error {
	*s = span(len(data))
	return nil
}

// outline reads the top level of the first JSON value. Unless whole is set, it
// stops as soon as it knows an object's type, which usually comes first.
func (v value) outline(whole bool) (o outline, err error) {
	tokens := json.NewDecoder(bytes.NewReader(v.json))
	first, err := tokens.Token()
	if err != nil || first != json.Delim('{') {
		return o, err
	}
	o.isMapping = true
	for tokens.More() {
		key, err := tokens.Token()
		if err != nil {
			return o, err
		}
		switch key {
		case "apiVersion":
			err = readText(tokens, "apiVersion", &o.APIVersion)
		case "kind":
			err = readText(tokens, "kind", &o.Kind)
		case "items":
			o.hasItems = true
			o.items, err = v.readItems(tokens)
		default:
			o.hasMetadata = o.hasMetadata || key == "metadata"
			err = tokens.Decode(new(span))
		}
		_, isList := o.itemType()
		if err != nil || (!whole && !isList && o.Kind != "" && o.APIVersion != "") {
			return o, err
		}
	}
	_, err = tokens.Token()
	o.length = int(tokens.InputOffset())
	return o, err
}

func readText(tokens *json.Decoder, name string, text *string) error {
	err := tokens.Decode(text)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s must be text, but is of type %s", name, mistyped.Value)
	}
	return err
}

// readItems gives an empty slice for an empty list or null, and nil for what is no list.
func (v value) readItems(tokens *json.Decoder) ([]value, error) {
	rest := bytes.TrimLeft(v.json[tokens.InputOffset():], ": \t\r\n")
	if !bytes.HasPrefix(rest, []byte("[")) {
		if err := tokens.Decode(new(span)); err != nil || !bytes.HasPrefix(rest, []byte("null")) {
			return nil, err
		}
		return []value{}, nil
	}
	if _, err := tokens.Token(); err != nil {
		return nil, err
	}
	items, line, counted := []value{}, v.line, 0
	for tokens.More() {
		var length span
		if err := tokens.Decode(&length); err != nil {
			return nil, err
		}
		end := int(tokens.InputOffset())
		start := end - int(length)
		line, counted = line+countLines(v.json[counted:start]), start
		if len(items) < len(v.itemLines) {
			line = v.itemLines[len(items)]
		}
		items = append(items, value{json: v.json[start:end], line: line})
	}
	_, err := tokens.Token()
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
