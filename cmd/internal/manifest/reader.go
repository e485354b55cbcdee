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

// An Entry is an object and its place in the files.
type Entry struct {
	Object client.Object
	Source Source
	// Templated is true if a placeholder stands anywhere in it, or its name or namespace is a stand-in.
	Templated bool
	// Unfilled has the placeholders that stood where no text can, as in "port: ${PORT}", by the name of
	// their field. Those fields are left empty.
	Unfilled map[string]string
	// Notes say what was ignored.
	Notes []string
}

// Read reads dumps from files, folders and standard input. Any file that it
// cannot read is an error, which names the file, the document and the cause.
func (r Reader) Read(paths ...string) (objects []client.Object, err error) {
	found := false
	for _, file := range Files(paths, nil) {
		if file.Irregular || file.LinkedFolder {
			continue
		}
		documents, err := r.Documents(file)
		if err != nil {
			return nil, err
		}
		if file.InFolder {
			documents = slices.DeleteFunc(documents, func(d *Document) bool { return !d.IsManifest() })
		}
		more, err := r.objects(documents)
		if err != nil {
			return nil, err
		}
		objects, found = append(objects, more...), found || len(documents) > 0
	}
	if !found {
		return nil, NoObjects(paths)
	}
	return objects, nil
}

// NoObjects is an error because an empty pipe usually means that the command before it failed.
func NoObjects(paths []string) error {
	return fmt.Errorf("no Kubernetes objects in %s", Describe(paths...))
}

// Decode reads the objects in UTF-8 text. Even with an error, it reports whether the text has any, of whatever kind.
func (r Reader) Decode(text []byte) (objects []client.Object, hasObjects bool, err error) {
	documents, err := r.Parse("", bytes.NewReader(text))
	if err == nil {
		objects, err = r.objects(documents)
	}
	return objects, slices.ContainsFunc(documents, func(d *Document) bool { return d.Kind != "" }), err
}

// Documents reads one file.
func (r Reader) Documents(file File) (documents []*Document, err error) {
	if file.Err != nil {
		return nil, file.Err
	}
	err = r.open(file.Path, 0, func(input io.Reader) error {
		documents, err = r.Parse(file.Path, input)
		return err
	})
	return documents, err
}

// Text returns one file in UTF-8. A limit of zero means that of any manifest.
func (r Reader) Text(path string, limitMiB int) (text []byte, err error) {
	err = r.open(path, limitMiB, func(input io.Reader) error {
		if text, err = io.ReadAll(input); err != nil {
			return fmt.Errorf("%s: %w", Describe(path), err)
		}
		return nil
	})
	return text, err
}

// TextOf returns a regular file's text, or as much of it as can be read.
func TextOf(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || path == Stdin {
		return nil
	}
	text, _ := Reader{}.Text(path, 0)
	return text
}

// open hands a file to read as UTF-8.
func (r Reader) open(path string, limitMiB int, read func(io.Reader) error) error {
	limitMiB = cmp.Or(limitMiB, max(maxFileMiB, r.MaxDocumentMiB))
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
	err := read(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if limited.N == 0 {
		return tooLarge
	}
	return err
}

// Describe names paths in a message.
func Describe(paths ...string) string {
	names := slices.Clone(paths)
	if i := slices.Index(names, Stdin); i >= 0 {
		names[i] = "standard input"
	}
	return strings.Join(names, ", ")
}
