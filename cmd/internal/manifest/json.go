package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/cluster"
)

var errNotJSON = errors.New("it is not valid JSON")

// asKubernetes accepts what an API server does.
var asKubernetes = json.JoinOptions(
	jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsonv1.ParseBytesWithLooseRFC4648(true))

// jsonStream returns the documents up to the first that is not valid JSON, and the rest of the text from there.
func (p *parser) jsonStream(rest *Document) (documents []*Document, _ *Document, _ error) {
	for {
		text := bytes.TrimLeft(rest.JSON, " \t\r\n")
		rest = rest.part(text, rest.Source.Line+countLines(rest.JSON[:len(rest.JSON)-len(text)]))
		if len(text) == 0 {
			return documents, rest, nil
		}
		d := rest.part(text, rest.Source.Line)
		items, err := p.outline(d, true)
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			line := rest.Source.Line + countLines(text[:min(int(syntax.ByteOffset), len(text))])
			return documents, rest, rest.Errorf("%w: line %d: %w", errNotJSON, line, syntax.Err)
		}
		if err := cmp.Or(err, p.count()); err != nil {
			return nil, rest, rest.Errorf("%w", err)
		}
		more, err := p.unlist(d, items, 0)
		if err != nil {
			return nil, rest, err
		}
		documents = append(documents, more...)
		rest = rest.part(text[len(d.JSON):], rest.Source.Line+countLines(d.JSON))
		rest.number++
	}
}

// flatten returns the document with its type filled in, or the items if it is a List.
func (p *parser) flatten(d *Document, depth int) ([]*Document, error) {
	if string(d.JSON) == "null" {
		return nil, nil
	}
	items, err := p.outline(d, false)
	if err != nil {
		return nil, d.Errorf("%w", err)
	}
	return p.unlist(d, items, depth)
}

func (p *parser) unlist(d *Document, items []*Document, depth int) ([]*Document, error) {
	implied, isList := itemType(d)
	switch {
	case !isList || len(items) == 0:
		// Only known kinds are decoded. Others, such as CRDs, may be large.
		if err := p.checkValues(d.JSON); err != nil && InGroup(cluster.Kind(d.Kind), d.APIVersion) {
			return nil, d.Errorf("%w", err)
		}
		return []*Document{d}, nil
	case depth == maxListDepth:
		return nil, d.Errorf("its Lists are nested deeper than the limit of %d; put the items in one List", depth)
	}
	return flatMap(items, func(item *Document) ([]*Document, error) {
		item.TypeMeta = implied
		return p.flatten(item, depth+1)
	})
}

// itemType returns the type of a List's items, unless they give their own.
func itemType(list *Document) (_ metav1.TypeMeta, isList bool) {
	kind, isList := strings.CutSuffix(list.Kind, "List")
	return metav1.TypeMeta{APIVersion: list.APIVersion, Kind: kind}, isList
}

// outline reads the type and the items of the first value in d.JSON. With whole, it also cuts d.JSON to that value.
// Otherwise it stops once it knows an object's type, which usually comes first.
func (p *parser) outline(d *Document, whole bool) (items []*Document, err error) {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(d.JSON), asKubernetes) // it reads a Buffer in place
	if tokens.PeekKind() != '{' {
		d.JSON, err = tokens.ReadValue()
		return nil, err
	}
	_, err = tokens.ReadToken()
	typeFields, badItems := 0, false
	for err == nil && tokens.PeekKind() != '}' {
		if _, isList := itemType(d); typeFields == 2 && !whole && !isList {
			return nil, nil
		}
		var key jsontext.Token
		if key, err = tokens.ReadToken(); err != nil {
			break
		}
		switch name, kind := key.String(), tokens.PeekKind(); {
		case name == "apiVersion" && kind == '"':
			typeFields, err = typeFields+1, json.UnmarshalDecode(tokens, &d.APIVersion)
		case name == "kind" && kind == '"':
			typeFields, err = typeFields+1, json.UnmarshalDecode(tokens, &d.Kind)
		case name == "items" && kind == '[':
			items, err = p.readItems(d, tokens)
		case strings.HasPrefix(name, "// ") || strings.HasPrefix(name, "/* "):
			// YAML takes the comment for a part of the next key, which would then be lost.
			err = errors.New("it has a comment, which JSON does not allow")
		default:
			badItems = badItems || (name == "items" && kind != 'n')
			_, err = tokens.ReadValue()
		}
	}
	if _, isList := itemType(d); isList && badItems && err == nil {
		return nil, errors.New("items must be a list")
	}
	if err == nil {
		_, err = tokens.ReadToken()
		d.JSON = d.JSON[:tokens.InputOffset()]
	}
	return items, err
}

func (p *parser) readItems(list *Document, tokens *jsontext.Decoder) (items []*Document, err error) {
	line, counted := list.Source.Line, 0
	for _, err = tokens.ReadToken(); err == nil && tokens.PeekKind() != ']'; err = p.count() {
		item, err := tokens.ReadValue()
		if err != nil {
			return nil, err
		}
		start := int(tokens.InputOffset()) - len(item)
		line, counted = line+countLines(list.JSON[counted:start]), start
		items = append(items, list.part(list.JSON[start:start+len(item)], line))
	}
	if err == nil {
		_, err = tokens.ReadToken()
	}
	return items, err
}

// fieldPath spells a JSON pointer as Kubernetes does, as in spec.listeners[0].port.
func fieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if strings.Trim(token, "0123456789") == "" {
			fmt.Fprintf(&path, "[%s]", token)
		} else {
			fmt.Fprintf(&path, ".%s", token)
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}
