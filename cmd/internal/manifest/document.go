package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// A Source is a place in the files.
type Source struct {
	// File is the path as given, or "-" for standard input.
	File string `json:"file"`
	Line int    `json:"line"`
}

func (s Source) String() string { return fmt.Sprintf("%s:%d", Describe(s.File), s.Line) }

// A Document is one value of a file, or one item of a List, as JSON. It need not be a Kubernetes object.
type Document struct {
	metav1.TypeMeta
	JSON   []byte
	Source Source
	// number counts the file's documents from 1. The items of a List share its number.
	number int
}

// Errorf returns an error that says where the document is.
func (d *Document) Errorf(format string, args ...any) error {
	place := fmt.Sprintf("%s: document %d, at line %d", Describe(d.Source.File), max(d.number, 1), d.Source.Line)
	return fmt.Errorf("%s: %w", strings.TrimPrefix(place, ": "), fmt.Errorf(format, args...))
}

// part returns a Document for some text inside this one.
func (d *Document) part(text []byte, line int) *Document {
	return &Document{JSON: text, Source: Source{d.Source.File, line}, number: d.number}
}

// Parse splits UTF-8 text into documents. The path is only used to say where they are.
func (r Reader) Parse(path string, input io.Reader) ([]*Document, error) {
	p := &parser{mib: cmp.Or(r.MaxDocumentMiB, defaultDocumentMiB)}
	next := &Document{Source: Source{path, 1}, number: 1}
	buffered := bufio.NewReader(input)
	if start, _ := buffered.Peek(buffered.Size()); !utilyaml.IsJSONBuffer(start) {
		return p.yamlStream(buffered, next)
	}
	var err error
	if next.JSON, err = io.ReadAll(buffered); err != nil {
		return nil, fmt.Errorf("%s: %w", Describe(path), err)
	}
	documents, rest, notJSON := p.jsonStream(next)
	if !errors.Is(notJSON, errNotJSON) {
		return documents, notJSON
	}
	// As for kubectl, what starts with a brace may still be YAML.
	more, notYAML := p.yamlStream(bytes.NewReader(rest.JSON), rest)
	if notYAML != nil && !errors.Is(notYAML, ErrTemplate) {
		return nil, notJSON
	}
	return append(documents, more...), notYAML
}

// flatMap calls f for each input in parallel. The outputs, and the first error, are in the order of the inputs.
func flatMap[In, Out any](inputs []In, f func(In) ([]Out, error)) ([]Out, error) {
	const perTask = 32
	tasks := slices.Collect(slices.Chunk(inputs, perTask))
	outputs, failures := make([][]Out, len(tasks)), make([]error, len(tasks))
	var failed atomic.Bool
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for t := 0; t < len(tasks) && !failed.Load(); t++ {
		group.Go(func() error {
			for _, input := range tasks[t] {
				more, err := f(input)
				if err != nil {
					failures[t] = err
					failed.Store(true)
					break
				}
				outputs[t] = append(outputs[t], more...)
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in failures
	if err := cmp.Or(failures...); err != nil {
		return nil, err
	}
	return slices.Concat(outputs...), nil
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

func mentions(data []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(data, []byte(word)) })
}
