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

const maxFileBytes = 512 << 20

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB; split it into several files", maxFileBytes>>20)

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
		return r.Open(path, d.stream)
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
			return r.Open(filepath.Join(path, name), d.stream)
		}
	})
}

// Open hands use the text of one file in UTF-8, and puts the file's name on its error.
func (r Reader) Open(path string, use func(text io.Reader) error) error {
	input := r.Stdin
	if path != Stdin {
		file, err := os.Open(path) //nolint:gosec // the user names the file
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil && info.Size() > maxFileBytes {
			return fmt.Errorf("%s: %w", path, errTooLarge)
		}
		input = file
	}
	if err := use(transform.NewReader(&capped{input, maxFileBytes}, unicode.BOMOverride(transform.Nop))); err != nil {
		return fmt.Errorf("%s: %w", Describe(path), err)
	}
	return nil
}

// Describe names paths in a message.
func Describe(paths ...string) string {
	names := slices.Clone(paths)
	if i := slices.Index(names, Stdin); i >= 0 {
		names[i] = "standard input"
	}
	return strings.Join(names, ", ")
}

// capped fails where io.LimitReader would pass a cut file off as whole.
type capped struct {
	io.Reader
	left int
}

func (c *capped) Read(buffer []byte) (int, error) {
	n, err := c.Reader.Read(buffer)
	if c.left -= n; c.left < 0 {
		return 0, errTooLarge
	}
	return n, err
}
