package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// jsonOptions are those of encoding/json, which cannot write a large value without holding all its text.
var jsonOptions = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false))

// WriteJSON writes indented JSON. Characters that could drive a terminal or
// reorder a line are written as escapes, so a parser still gets the same text.
func WriteJSON(w io.Writer, value any) error {
	if err := json.MarshalWrite(escaper{w, escapeJSON}, value, jsonOptions, jsontext.WithIndent("  ")); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

// WriteYAML writes a value by its JSON tags, and escapes what WriteJSON does.
func WriteYAML(w io.Writer, value any) error {
	data, err := json.Marshal(value, jsonOptions)
	if err != nil {
		return err
	}
	var tree any
	if err := utiljson.Unmarshal(data, &tree); err != nil {
		return err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(quoteUnprintable(tree)); err != nil {
		return err
	}
	_, err = escaper{w, escapeYAML}.Write(text.Bytes())
	return err
}

// A quoted string is written in double quotes, the only YAML style that has escapes.
type quoted string

func (q quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(q)}, nil
}

func quoteUnprintable(value any) any {
	switch v := value.(type) {
	case string:
		if strings.ContainsFunc(v, unprintable) {
			return quoted(v)
		}
	case []any:
		for i := range v {
			v[i] = quoteUnprintable(v[i])
		}
	case map[string]any:
		entries := make(map[any]any, len(v))
		for key, entry := range v {
			entries[quoteUnprintable(key)] = quoteUnprintable(entry)
		}
		return entries
	}
	return value
}

func unprintable(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }

// An escaper replaces unprintable characters. Each write must hold whole characters.
type escaper struct {
	out    io.Writer
	escape func(rune) string
}

func (e escaper) Write(text []byte) (int, error) {
	out, rest := bufio.NewWriter(e.out), text
	for {
		i := bytes.IndexFunc(rest, unprintable)
		if i < 0 {
			_, _ = out.Write(rest) // Flush returns the error
			return len(text), out.Flush()
		}
		r, size := utf8.DecodeRune(rest[i:])
		_, _ = out.Write(rest[:i])
		_, _ = out.WriteString(e.escape(r))
		rest = rest[i+size:]
	}
}

func escapeJSON(r rune) string {
	if utf16.RuneLen(r) == 2 {
		high, low := utf16.EncodeRune(r)
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	}
	return fmt.Sprintf(`\u%04x`, r)
}

func escapeYAML(r rune) string {
	if utf16.RuneLen(r) == 2 {
		return fmt.Sprintf(`\U%08X`, r)
	}
	return fmt.Sprintf(`\u%04X`, r)
}
