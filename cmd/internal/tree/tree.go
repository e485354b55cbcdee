// Package tree works out what a repository deploys: its kustomizations as they are built,
// the clusters that Flux and Argo CD make of them, and the files that belong to neither.
package tree

import (
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/cmd/internal/kustomize"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// A Tree is what some files and folders hold.
type Tree struct {
	Roots []*Root
	// Requests are those in Helm values and the like, which are not rendered.
	Requests []Request

	notes []string
	// leftOut has the parts of builds that were left out, by cause.
	leftOut map[string][]string
	issuers issuers
	// lines caches the files that Locate has read.
	lines map[string][][]byte
}

// Notes say what was skipped. Each lists at most that many parts of builds.
func (t *Tree) Notes(listed int) []string {
	notes := slices.Clone(t.notes)
	for _, why := range slices.Sorted(maps.Keys(t.leftOut)) {
		parts := slices.Compact(slices.Sorted(slices.Values(t.leftOut[why])))
		notes = append(notes, fmt.Sprintf("Left out what %s: %s", why, finding.Abridge(parts, listed)))
	}
	return notes
}

// A Root is a set of objects that are deployed together.
type Root struct {
	// Name is the path of a kustomization or a folder, or the name of a cluster.
	Name    string
	Objects []*Object
	gaps    []gap
	// cluster is nil unless Flux or Argo CD deploys the root.
	cluster *destination
}

// An Object is one object of a Root.
type Object struct {
	manifest.Entry
	Root *Root
	// Unapplied names something that was left out of its build, and may change it.
	Unapplied string

	overlays []string
	// sum is equal for equal objects.
	sum uint64
}

// A reading is one call of Read.
type reading struct {
	Tree
	reader manifest.Reader
	paths  []string
	loader kustomize.Loader
	// files has every file that was parsed, by its real path.
	files     map[string]*file
	templates templates
	// variables has the names of the Flux variables that had each value, and substituted the documents that they went into.
	variables   map[string]sets.Set[string]
	substituted [][]byte
	seed        maphash.Seed
	// namespace is given to objects that have none, unless a deployment sets another.
	namespace string
	// err is the first fault that makes the input unusable.
	err error
}

// Read reads files as they are in version control. In a folder, it skips templates, and
// unreadable files that no verdict needs. A file that is named outright must be readable.
func Read(reader manifest.Reader, paths []string, exclude manifest.Patterns) (*Tree, error) {
	r := &reading{
		reader: reader, paths: paths, namespace: reader.Namespace,
		files: map[string]*file{}, templates: templates{}, variables: map[string]sets.Set[string]{}, seed: maphash.MakeSeed(),
	}
	r.issuers.defined, r.lines, r.leftOut = map[cluster.Key]bool{}, map[string][][]byte{}, map[string][]string{}
	r.loader = kustomize.Loader{Documents: r.documents, Wanted: wanted, Folders: paths}
	files := r.parse(manifest.Files(paths, exclude))
	if slices.ContainsFunc(files, func(f *file) bool { return f.InFolder && slices.ContainsFunc(f.documents, isApplicationSet) }) {
		r.namespace = unknownNamespace
	}
	starts, plain := r.starts(files)
	starts = r.deployClusters(starts)

	var folders []*Root
	for _, s := range starts {
		if s.layer != nil {
			r.Roots = append(r.Roots, r.root(s.name, r.build(s.name, s.layer), r.namespace))
		} else {
			folders = append(folders, r.folder(s))
		}
	}
	skipped := &Root{Name: manifest.Describe(paths...)}
	for _, f := range files {
		if f.Err != nil {
			r.skip(skipped, f, f.Err, plain.Has(f))
		}
	}
	r.Roots = append(r.Roots, r.join(skipped.Name, append(folders, skipped))...)
	if r.err != nil {
		return nil, r.err
	}
	r.notes = slices.Concat(r.requestsNote(), r.templates.notes(), r.notes)
	if !slices.ContainsFunc(files, (*file).hasManifest) && len(r.templates)+len(r.Requests) == 0 && len(r.Roots) == 1 {
		failures := []error{manifest.NoObjects(paths)}
		for _, f := range files {
			failures = append(failures, f.Err)
		}
		return nil, errors.Join(failures...)
	}
	r.skipSamples()
	r.findUndefinedIssuers()
	t := r.Tree
	return &t, nil
}

func wanted(kind string) bool {
	others := []string{string(cluster.ConfigMap), fluxKind, argoKind, argoSetKind, helmReleaseKind}
	return manifest.Checked(kind) || slices.Contains(others, kind)
}

func (r *reading) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}
