package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// preamble matches the lines before a document's value.
var preamble = regexp.MustCompile(`^(?:(?:---|%YAML .*)?[ \t]*(?:#.*)?\n)*`)

// yamlStream reads the documents from next on. Until one is converted, its JSON field holds its YAML.
func (p *parser) yamlStream(input io.Reader, next *Document) ([]*Document, error) {
	limited := &io.LimitedReader{R: &lineFeeds{Reader: input}}
	buffered := bufio.NewReader(limited)
	reader := utilyaml.NewYAMLReader(buffered)
	var documents []*Document
	for {
		limited.N = int64(p.mib<<20 + buffered.Size())
		text, err := reader.Read()
		switch {
		case limited.N == 0 || len(text) > p.mib<<20:
			return nil, next.Errorf("%w", p.tooLarge())
		case errors.Is(err, io.EOF):
			return flatMap(documents, p.yamlDocument)
		case err == nil:
			err = p.count()
		}
		if err != nil {
			return nil, next.Errorf("%w", err)
		}
		if start := len(preamble.Find(text)); start < len(text) {
			documents = append(documents, next.part(text[start:], next.Source.Line+countLines(text[:start])))
			next.number++
		}
		next.Source.Line += countLines(text) + 1
	}
}

// lineFeeds turns CR and CRLF into LF, since YAML ends a line at any of them and the YAMLReader only at LF.
type lineFeeds struct {
	io.Reader
	afterCR bool
}

func (l *lineFeeds) Read(buffer []byte) (n int, err error) {
	read, err := l.Reader.Read(buffer)
	for _, b := range buffer[:read] {
		if b == '\r' || (b == '\n' && !l.afterCR) {
			buffer[n], n = '\n', n+1
		} else if b != '\n' {
			buffer[n], n = b, n+1
		}
		l.afterCR = b == '\r'
	}
	return n, err
}

func (p *parser) yamlDocument(d *Document) ([]*Document, error) {
	defer func() { d.JSON = nil }() // frees the YAML
	// Item by item, a List takes a fraction of the memory. An alias between items needs it whole.
	items, err := p.yamlList(d)
	if len(items) > 0 || (err != nil && p.checkValues(d.JSON) != nil) {
		return items, err
	}
	converted, err := p.convert(d)
	if err != nil {
		return nil, err
	}
	return p.flatten(converted, 0)
}

// yamlList returns the items of a List in block style, as kubectl writes it, and nothing for any other document.
func (p *parser) yamlList(d *Document) ([]*Document, error) {
	before, text, found := bytes.Cut(d.JSON, []byte("\nitems:\n"))
	indent := len(text) - len(bytes.TrimLeft(text, " "))
	if !found || !bytes.HasPrefix(text[indent:], []byte("- ")) {
		return nil, nil
	}
	var items []*Document
	dash, start, end, line := text[:indent+1], 0, 0, d.Source.Line+countLines(before)+2
	for row := range bytes.Lines(text) {
		if bytes.HasPrefix(row, dash) {
			if err := p.count(); err != nil {
				return nil, d.Errorf("%w", err)
			}
			items, start = append(items, d.part(nil, line)), end
		} else if !strings.ContainsRune(" #\n", rune(row[0])) {
			break
		}
		end, line = end+len(row), line+1
		items[len(items)-1].JSON = text[start:end]
	}
	list, err := p.convert(d.part(fmt.Appendf(nil, "%s\n%s", before, text[end:]), d.Source.Line))
	if err == nil {
		_, err = p.outline(list, false)
	}
	implied, isList := itemType(list)
	if err != nil || !isList {
		return nil, err
	}
	return flatMap(items, func(item *Document) ([]*Document, error) {
		converted, err := p.convert(item)
		if err != nil {
			return nil, err
		}
		converted.TypeMeta, converted.JSON = implied, converted.JSON[1:len(converted.JSON)-1] // it was a list of one
		return p.flatten(converted, 1)
	})
}

// convert turns a document's YAML into JSON, as kubectl does.
func (p *parser) convert(d *Document) (*Document, error) {
	err := p.checkValues(d.JSON)
	if err == nil {
		err = p.checkAliases(d.JSON)
	}
	if err != nil {
		return d, d.Errorf("%w", err)
	}
	data, err := yaml.YAMLToJSON(d.JSON)
	switch kinds := bytes.Count(d.JSON, []byte("\nkind: ")); {
	case err != nil && isTemplate(d.JSON):
		return d, d.Errorf("%w", ErrTemplate)
	case err != nil:
		// Blank lines in front make the parser's line numbers those of the file.
		_, err = yaml.YAMLToJSON(append(bytes.Repeat([]byte("\n"), d.Source.Line-1), d.JSON...))
		return d, d.Errorf("it is not valid YAML: %s", strings.TrimPrefix(fmt.Sprint(err), "yaml: "))
	case kinds > 1 || (kinds == 1 && bytes.HasPrefix(d.JSON, []byte("kind: "))):
		return d, d.Errorf(`it has "kind" twice; put a line of --- between objects`)
	}
	return d.part(data, d.Source.Line), nil
}
