package tree

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// maxFilesAtOnce bounds memory, since each file may hold a document of the largest size.
const maxFilesAtOnce = 4

// A file has been parsed, or its Err says why not.
type file struct {
	manifest.File
	documents []*manifest.Document
	// listed is false of a file outside the paths, or an excluded one, which a kustomization uses.
	listed bool
}

// manifests leaves out other programs' YAML, which only a folder may have.
func (f *file) manifests() []*manifest.Document {
	return slices.DeleteFunc(slices.Clone(f.documents), func(d *manifest.Document) bool { return f.InFolder && !d.IsManifest() })
}

func (f *file) hasManifest() bool { return len(f.manifests()) > 0 }

// parse reads the files in parallel. One that is given twice counts once.
func (r *reading) parse(listed []manifest.File) (files []*file) {
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxFilesAtOnce))
	for _, l := range listed {
		if l.LinkedFolder {
			if !slices.ContainsFunc(r.paths, func(path string) bool { return manifest.IsWithin(l.Path, path) }) {
				r.note("Skipped %s, which is a link to a folder. To read it, add -f %[1]s", l.Path)
			}
			continue
		}
		key := keyOf(l.Path)
		if r.files[key] == nil {
			f := &file{File: l, listed: true}
			r.files[key], files = f, append(files, f)
			group.Go(func() error {
				r.parseOne(f)
				return nil
			})
		}
	}
	_ = group.Wait() // the files carry the errors
	return files
}

func (r *reading) parseOne(f *file) {
	if f.Irregular {
		f.Err = fmt.Errorf("%s: it is not a regular file", f.Path)
		return
	}
	f.documents, f.Err = r.reader.Documents(f.File)
	if f.InFolder && slices.ContainsFunc(f.documents, func(d *manifest.Document) bool { return manifest.Decides(d.Kind) }) &&
		needsYtt(manifest.TextOf(f.Path)) {
		f.documents, f.Err = nil, fmt.Errorf("%s: %w", f.Path, manifest.ErrTemplate)
	}
}

func keyOf(path string) string { return cmp.Or(manifest.RealPath(path), path) }

// fileAt returns a file, which it parses if that has not been done.
func (r *reading) fileAt(path string) *file {
	key := keyOf(path)
	if r.files[key] == nil {
		info, err := os.Stat(path)
		r.files[key] = &file{File: manifest.File{Path: path, InFolder: true, Irregular: err == nil && !info.Mode().IsRegular()}}
		r.parseOne(r.files[key])
	}
	return r.files[key]
}

func (r *reading) filesAt(paths []string) (files []*file) {
	for _, path := range paths {
		if path != "" {
			files = append(files, r.fileAt(path))
		}
	}
	return files
}

func (r *reading) documents(path string) ([]*manifest.Document, error) {
	if path == manifest.Stdin {
		path = "./-" // for a kustomization, it is a file like any other
	}
	f := r.fileAt(path)
	return f.documents, f.Err
}

// skip deals with a file that cannot be used: it is an error if verdicts need it, and otherwise a gap in the root.
func (r *reading) skip(root *Root, f *file, err error, withNote bool) {
	text := manifest.TextOf(f.Path)
	kinds := declaredKinds(text)
	switch {
	case !f.InFolder:
		r.err = cmp.Or(r.err, err)
	case errors.Is(err, manifest.ErrTemplate) || isChartTemplate(f.Path, text):
		r.templates[f.Path] = kinds
		r.issuers.addTemplate(text, false)
		r.findRequestsInText(text, func(line int) *Object {
			place := &Object{Entry: manifest.Entry{Source: manifest.Source{File: f.Path, Line: line}}, Root: root}
			if contains(text, "if ") {
				place.Unapplied = "a condition, which may leave the line out"
			}
			return place
		})
	case len(kinds) > 0 && f.listed:
		r.err = cmp.Or(r.err, fmt.Errorf("%w (to leave the file out, use --exclude)", err))
	case withNote:
		r.note("Skipped %v", err)
	}
	if len(kinds) > 0 {
		root.gaps = append(root.gaps, gap{what: f.Path, kinds: kinds})
	}
}

// templates has the deciding kinds that each template declares.
type templates map[string][]cluster.Kind

// notes has one for the templates that verdicts need, and one for the others.
func (t templates) notes() (notes []string) {
	const pathsListed = 5
	var needed, others []string
	kinds := sets.New[string]()
	for _, path := range slices.Sorted(maps.Keys(t)) {
		for _, kind := range t[path] {
			kinds.Insert(string(kind))
		}
		if len(t[path]) > 0 {
			needed = append(needed, path)
		} else {
			others = append(others, path)
		}
	}
	if len(needed) > 0 {
		notes = append(notes, fmt.Sprintf("The verdicts lack what templates declare (%s), in %s. "+
			"To include it, render it and pipe it in: helm template CHART | certfence check -f - ...",
			strings.Join(sets.List(kinds), ", "), strings.Join(needed, ", ")))
	}
	if len(others) > 0 {
		notes = append(notes, fmt.Sprintf("Skipped %s: %s",
			finding.Count(len(others), "unrelated template"), finding.Abridge(others, pathsListed)))
	}
	return notes
}
