// Package manifest reads Kubernetes objects from files as people have them.
package manifest

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

const maxFileMiB = 512

// A Reader reads the kinds that certfence knows, and passes over the rest.
type Reader struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Namespace is given to namespaced objects that have none.
	Namespace string
	// Strict refuses the names that an API server would. A dump has been through one already.
	Strict bool
}

// Read reads files, folders and standard input. An error names the file, the
// document and the cause.
func (r Reader) Read(paths ...string) ([]client.Object, error) {
	d := &decoder{namespace: r.Namespace, strict: r.Strict}
	for _, path := range paths {
		if err := r.readPath(d, path); err != nil {
			return nil, err
		}
	}
	// An empty pipe usually means that the command before it failed.
	if !d.sawObject {
		return nil, fmt.Errorf("no Kubernetes objects in %s", Describe(paths...))
	}
	return d.objects, nil
}

func (r Reader) readPath(d *decoder, path string) error {
	if info, err := os.Stat(path); path == Stdin || err != nil || !info.IsDir() {
		d.inFolder = false
		return r.readFile(d, path)
	}
	d.inFolder = true
	return fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			return nil
		default:
			return r.readFile(d, filepath.Join(path, name))
		}
	})
}

func (r Reader) readFile(d *decoder, path string) error {
	text, err := r.Text(path, maxFileMiB)
	if err != nil {
		return err
	}
	if err := d.stream(text); err != nil {
		return fmt.Errorf("%s: %w", Describe(path), err)
	}
	return nil
}

// Text gives one file in UTF-8. It is read whole, so that one past the limit is refused before any is parsed.
func (r Reader) Text(path string, limitMiB int64) ([]byte, error) {
	limit := limitMiB << 20
	tooLarge := fmt.Errorf("%s: it is larger than the limit of %d MiB", Describe(path), limitMiB)
	input := r.Stdin
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil && info.Size() > limit {
			return nil, tooLarge
		}
		input = file
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), limit+1))
	if int64(len(text)) > limit {
		return nil, tooLarge
	}
	return text, err
}

// Describe names paths in a message.
func Describe(paths ...string) string {
	names := slices.Clone(paths)
	if i := slices.Index(names, Stdin); i >= 0 {
		names[i] = "standard input"
	}
	return strings.Join(names, ", ")
}
