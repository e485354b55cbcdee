// Package manifest reads Kubernetes objects from files as people have them.
package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// A Reader reads the kinds that certfence knows, and passes over the rest. It is safe for concurrent use.
type Reader struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Namespace is given to namespaced objects that have none.
	Namespace string
	// MaxDocumentMiB limits the size of one YAML document. Zero means the default.
	MaxDocumentMiB int
}

// A Source is where an object or a fault stands.
type Source struct {
	// File is the path as given, or "-" for standard input.
	File string `json:"file"`
	Line int    `json:"line"`
}

func (s Source) String() string { return fmt.Sprintf("%s:%d", Describe(s.File), s.Line) }

// An Entry is an object and its place in the files.
type Entry struct {
	Object client.Object
	Source Source
	// Templated is true if a placeholder stands anywhere in it, or its name or namespace is a stand-in.
	Templated bool
	// Unfilled has the placeholders that stood where no text can, as in "port: ${PORT}", by the name of
	// their field. Those fields are left empty.
	Unfilled map[string]string
}

// Read reads dumps from files, folders and standard input. Any file that it
// cannot read is an error, which names the file, the document and the cause.
func (r Reader) Read(paths ...string) ([]client.Object, error) {
	var all contents
	for _, file := range findFiles(paths, nil) {
		if file.irregular || file.linkedFolder {
			continue
		}
		read, err := r.readFile(file, false)
		if err != nil {
			return nil, err
		}
		all.add(read)
	}
	if !all.sawObject {
		return nil, noObjects(paths)
	}
	return all.objects(), nil
}

// noObjects is an error because an empty pipe usually means that the command before it failed.
func noObjects(paths []string) error {
	return fmt.Errorf("no Kubernetes objects in %s", Describe(paths...))
}

// Decode reads the objects in UTF-8 text. Even with an error, it reports whether the text has any, of whatever kind.
func (r Reader) Decode(text []byte) (objects []client.Object, hasObjects bool, err error) {
	d := r.newDecoder(file{}, false)
	err = d.stream(bytes.NewReader(text))
	return d.objects(), d.sawObject, err
}

func (r Reader) readFile(file file, handwritten bool) (contents, error) {
	if file.err != nil {
		return contents{}, file.err
	}
	d := r.newDecoder(file, handwritten)
	if err := r.open(file.path, max(maxFileMiB, r.MaxDocumentMiB), d.stream); err != nil {
		return contents{}, err
	}
	return d.contents, nil
}

// Text gives one file in UTF-8.
func (r Reader) Text(path string, limitMiB int) (text []byte, err error) {
	err = r.open(path, limitMiB, func(input io.Reader) error {
		text, err = io.ReadAll(input)
		return err
	})
	return text, err
}

// open hands a file to read as UTF-8.
func (r Reader) open(path string, limitMiB int, read func(io.Reader) error) error {
	tooLarge := fmt.Errorf("%s: it is larger than the limit of %d MiB", Describe(path), limitMiB)
	limited := &io.LimitedReader{R: r.Stdin, N: int64(limitMiB)<<20 + 1}
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil && info.Size() >= limited.N {
			return tooLarge
		}
		limited.R = file
	}
	err := read(asUTF8(limited))
	switch {
	case limited.N == 0:
		return tooLarge
	case err != nil:
		return fmt.Errorf("%s: %w", Describe(path), err)
	default:
		return nil
	}
}

func asUTF8(input io.Reader) io.Reader {
	return transform.NewReader(input, unicode.BOMOverride(transform.Nop))
}

func (r Reader) newDecoder(file file, handwritten bool) *decoder {
	limits := &limits{documentMiB: cmp.Or(r.MaxDocumentMiB, defaultDocumentMiB)}
	return &decoder{settings: settings{file: file, namespace: r.Namespace, handwritten: handwritten, limits: limits}}
}

// Describe names paths in a message.
func Describe(paths ...string) string {
	names := slices.Clone(paths)
	if i := slices.Index(names, Stdin); i >= 0 {
		names[i] = "standard input"
	}
	return strings.Join(names, ", ")
}
