package tree

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/cmd/internal/kustomize"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy/cluster"
)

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
	for _, part := range b.Gaps {
		root.gaps = append(root.gaps, gap{what: part.What, text: part.Text})
		if part.Why != "" {
			r.leftOut[part.Why] = append(r.leftOut[part.Why], part.What)
		}
		if part.Alters {
			unapplied = cmp.Or(unapplied, part.What)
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
