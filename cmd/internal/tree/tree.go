// Package tree works out what a repository deploys: its kustomizations as they are built,
// the clusters that Flux and Argo CD make of them, and the files that belong to neither.
package tree

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"path/filepath"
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
	gaps    []Gap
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
	r.findUndefinedIssuers()
	t := r.Tree
	return &t, nil
}

func wanted(kind string) bool {
	others := []string{string(cluster.ConfigMap), fluxKind, argoKind, argoSetKind, helmReleaseKind}
	return manifest.Checked(kind) || slices.Contains(others, kind)
}

// A start is a kustomization that no other includes, or else the plain files of one folder.
type start struct {
	name  string
	layer *kustomize.Layer
	files []*file
}

// starts also returns the plain files, which are those that no kustomization uses.
func (r *reading) starts(files []*file) (starts []*start, plain sets.Set[*file]) {
	var layers []*start
	for _, f := range files {
		if kustomize.IsFile(f.Path) && !f.Irregular && (f.Err == nil || f.InFolder) {
			layers = append(layers, &start{name: filepath.Dir(f.Path), layer: r.loader.Load(filepath.Dir(f.Path))})
		}
	}
	used, seen := sets.New[*file](), sets.New[*kustomize.Layer]()
	for _, s := range layers {
		if !used.Has(r.fileAt(s.layer.Source.File)) {
			used.Insert(r.filesAt(s.layer.Files())...)
		}
		if !s.layer.Included && !seen.Has(s.layer) {
			starts = append(starts, s)
			seen.Insert(s.layer)
		}
	}
	// The files that are named outright, and standard input, stay together.
	folders, plain := map[string]*start{}, sets.New[*file]()
	for _, f := range files {
		if kustomize.IsFile(f.Path) || (used.Has(f) && f.InFolder) {
			continue
		}
		name := filepath.Dir(f.Path)
		if !f.InFolder {
			name = manifest.Describe(r.paths...)
		}
		if folders[name] == nil {
			folders[name] = &start{name: name}
			starts = append(starts, folders[name])
		}
		folders[name].files = append(folders[name].files, f)
		plain.Insert(f)
	}
	return starts, plain
}

func (r *reading) build(name string, layer *kustomize.Layer) kustomize.Build {
	b, err := layer.Build()
	if err != nil {
		r.notes = slices.Insert(r.notes, 0, fmt.Sprintf("Could not build %s: %v", name, err))
		gap := kustomize.Gap{What: "the build of " + name, Text: []byte{}, Alters: true}
		for _, d := range b.Documents {
			if manifest.Checked(d.Kind) {
				gap.Text = append(gap.Text, d.MetadataOnly()...)
			}
		}
		b.Gaps = slices.Insert(b.Gaps, 0, gap)
	}
	return b
}

// root decodes a build.
func (r *reading) root(name string, b kustomize.Build, namespace string) *Root {
	root, unapplied := &Root{Name: name}, ""
	for _, gap := range b.Gaps {
		root.gaps = append(root.gaps, Gap{what: gap.What, text: gap.Text})
		if gap.Why != "" {
			r.leftOut[gap.Why] = append(r.leftOut[gap.Why], gap.What)
		}
		if gap.Alters {
			unapplied = cmp.Or(unapplied, gap.What)
		}
	}
	for _, d := range b.Documents {
		err := r.decode(root, []*manifest.Document{d}, namespace, b.Overlays, unapplied)
		if err != nil && unapplied == "" {
			r.skip(root, r.fileAt(d.Source.File), err, true)
		}
	}
	root.Objects, _ = withoutDuplicates(root.Objects)
	return root
}

// folder decodes plain files.
func (r *reading) folder(s *start) *Root {
	root := &Root{Name: s.name}
	for _, f := range s.files {
		if err := r.decode(root, f.manifests(), r.namespace, nil, ""); err != nil {
			r.skip(root, f, err, true)
		}
		for _, d := range f.documents {
			if !d.IsManifest() {
				r.findRequests(root, d, nil)
			}
		}
	}
	return root
}

func (r *reading) decode(root *Root, documents []*manifest.Document, namespace string, overlays []string, unapplied string) error {
	entries, err := manifest.Reader{Namespace: namespace}.Entries(documents)
	for i, entry := range entries {
		d := documents[i]
		r.notes = append(r.notes, entry.Notes...)
		switch {
		case entry.Object != nil:
			entry.Templated = entry.Templated || entry.Object.GetNamespace() == unknownNamespace
			root.Objects = append(root.Objects, &Object{
				Entry: entry, Root: root, Unapplied: unapplied, overlays: overlays, sum: maphash.Bytes(r.seed, d.JSON),
			})
		case unapplied == "":
			r.findRequests(root, d, overlays)
		}
		root.gaps = append(root.gaps, r.gapsOf(d)...)
	}
	return err
}

// join makes one root of several, unless two of them declare one object differently, and so cannot be applied together.
func (r *reading) join(name string, roots []*Root) []*Root {
	joined, first := &Root{Name: name, cluster: roots[0].cluster}, map[cluster.Key]*Object{}
	conflict := false
	for _, root := range roots {
		for _, o := range root.Objects {
			if key := cluster.KeyOf(o.Object); isExclusive(key.Kind) && !IsPatch(o.Object) {
				first[key] = cmp.Or(first[key], o)
				conflict = conflict || (first[key].Root != root && first[key].sum != o.sum)
			}
		}
		joined.Objects, joined.gaps = append(joined.Objects, root.Objects...), append(joined.gaps, root.gaps...)
	}
	if !conflict {
		for _, root := range roots {
			root.Name, root.gaps = name, joined.gaps // Requests still refer to it
		}
		roots = []*Root{joined}
	}
	for _, root := range roots {
		var notes []string
		if root.Objects, notes = withoutDuplicates(root.Objects); root.cluster == nil {
			r.notes = append(r.notes, notes...)
		}
		for _, o := range root.Objects {
			o.Root = root
		}
	}
	return roots
}

// isExclusive is false of the kinds that several roots of one cluster commonly declare.
func isExclusive(kind cluster.Kind) bool { return kind != cluster.Namespace && kind != cluster.Secret }

func (r *reading) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}
