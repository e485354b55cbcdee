// Package kustomize builds kustomizations with kustomize's own library.
//
// The library fetches URLs and runs git for some paths, and has no option against it. So it is only given a
// copy of each kustomization, in memory, in which every path has been replaced by one that this package made.
package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/certfence/certfence/cmd/internal/manifest"
)

// A Loader reads kustomizations, each once.
type Loader struct {
	// Documents returns those of a file.
	Documents func(path string) ([]*manifest.Document, error)
	// Wanted says which kinds are built. Others are left out, since kustomize's time is quadratic in their number.
	Wanted func(kind string) bool
	// Folders are those being checked. A generated ConfigMap may take files from these, or from its own.
	Folders []string

	layers map[string]*Layer
	// paths has the path on disk of each copy, by its number.
	paths []string
}

// A Layer is one kustomization.
type Layer struct {
	// Source is the kustomization's file, or what stands in for it.
	Source manifest.Source
	// Included is true if another kustomization uses this one, or is meant to.
	Included bool

	loader *Loader
	// dir is its folder on disk, and copyDir that of its copy.
	dir, copyDir string
	spec         types.Kustomization
	// resources and files are what the copy refers to, by their names there.
	resources map[string][]*manifest.Document
	files     map[string][]byte
	bases     []*Layer
	// resourceFiles and patchFiles are the paths on disk.
	resourceFiles, patchFiles []string
	// charts has the Helm charts that it asks for.
	charts []*manifest.Document
	gaps   []Gap
	// incomplete is true if it, or a base, has a gap.
	incomplete bool
	// size counts what a build of it would load, with each base as often as it is included.
	size    int
	loading bool
	err     error
}

// A Gap is a part of a kustomization that was left out.
type Gap struct {
	// What names the part, and Why says what is wrong with it, as in "is remote".
	What, Why string
	// Text, if there is any, has the names of the objects that the part may add.
	Text []byte
	// Alters is true if it may also change the objects that were built.
	Alters bool
}

// NeedsPlugin is the Why of a part that only a program can make.
const NeedsPlugin = "needs a plugin, since none is run"

// IsFile reports whether a path has one of the names of a kustomization.
func IsFile(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// FileIn returns the path of a folder's kustomization, or "".
func FileIn(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// Load returns the kustomization of a folder that has one.
func (ld *Loader) Load(dir string) *Layer {
	key := manifest.RealPath(dir)
	if ld.layers[key] == nil {
		if ld.layers == nil {
			ld.layers = map[string]*Layer{}
		}
		ld.layers[key] = ld.read(dir)
		ld.layers[key].load()
	}
	return ld.layers[key]
}

// Edits are what Flux and Argo CD set in a kustomization before they build it. Both use these field names.
type Edits struct {
	Namespace         string            `json:"namespace"`
	NamePrefix        string            `json:"namePrefix"`
	NameSuffix        string            `json:"nameSuffix"`
	CommonLabels      map[string]string `json:"commonLabels"`
	CommonAnnotations map[string]string `json:"commonAnnotations"`
	Components        []string          `json:"components"`
	Patches           []types.Patch     `json:"patches"`
}

// Edit returns a folder's kustomization with edits that are written at source. If
// the folder has none, it makes one of the resources, which are relative to the folder.
func (ld *Loader) Edit(dir string, resources []string, edits Edits, source manifest.Source) *Layer {
	l := ld.read(dir)
	if l.Source.File == "" {
		l.Source, l.spec.Resources = source, resources
	}
	k := &l.spec
	k.Namespace = cmp.Or(edits.Namespace, k.Namespace)
	k.NamePrefix, k.NameSuffix = cmp.Or(edits.NamePrefix, k.NamePrefix), cmp.Or(edits.NameSuffix, k.NameSuffix)
	k.Labels = append(k.Labels, types.Label{Pairs: edits.CommonLabels})
	k.Components, k.Patches = append(k.Components, edits.Components...), append(k.Patches, edits.Patches...)
	k.CommonAnnotations = maps.Collect(maps.All(k.CommonAnnotations))
	maps.Copy(k.CommonAnnotations, edits.CommonAnnotations)
	l.load()
	return l
}

func (ld *Loader) copyName(path string) string {
	ld.paths = append(ld.paths, path)
	return fmt.Sprintf("copy%06d", len(ld.paths)-1)
}

func (ld *Loader) read(dir string) *Layer {
	l := &Layer{
		Source: manifest.Source{File: FileIn(dir), Line: 1}, loader: ld, dir: dir, copyDir: "/" + ld.copyName(dir),
		resources: map[string][]*manifest.Document{}, files: map[string][]byte{}, size: 1,
	}
	if l.Source.File != "" {
		var documents []*manifest.Document
		if documents, l.err = ld.Documents(l.Source.File); len(documents) > 0 {
			if err := l.spec.Unmarshal(documents[0].JSON); err != nil {
				l.err = fmt.Errorf("%s: %w", l.Source.File, err)
			}
		}
	}
	if l.err != nil {
		l.spec.Resources = l.mentionedPaths()
	}
	l.spec.FixKustomization()
	l.Included = l.spec.Kind == types.ComponentKind
	return l
}

var word = regexp.MustCompile(`[\w./-]*\w`)

// mentionedPaths returns the manifests and bases that an invalid kustomization names, so that none is checked without it.
func (l *Layer) mentionedPaths() (names []string) {
	for _, name := range word.FindAllString(string(manifest.TextOf(l.Source.File)), -1) {
		if _, err := os.Stat(l.path(name)); err == nil && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// load reads what the kustomization refers to, and replaces its spec with that of the copy.
func (l *Layer) load() {
	l.loading = true
	k := l.spec
	l.spec = types.Kustomization{
		TypeMeta: k.TypeMeta, MetaData: &types.ObjectMeta{}, // kustomize refuses one with no field set
		Namespace: k.Namespace, NamePrefix: k.NamePrefix, NameSuffix: k.NameSuffix, CommonAnnotations: k.CommonAnnotations,
		Labels: append(k.Labels, types.Label{Pairs: k.CommonLabels}), GeneratorOptions: k.GeneratorOptions, //nolint:staticcheck // repositories still use it
	}
	// Each costs a pass over all the objects.
	l.spec.Labels = slices.DeleteFunc(l.spec.Labels, func(label types.Label) bool { return len(label.Pairs) == 0 })
	l.spec.Resources = l.include(k.Resources, false)
	l.spec.Components = l.include(k.Components, true)
	l.copyGenerators(k)
	l.copyTransformers(k)
	l.loading = false
}

// remote matches the paths that kustomize would fetch.
var remote = regexp.MustCompile(`://|^[\w-]+@|^(git::)?github\.com[/:]`)

// include loads resources or components, and returns their paths in the copy.
func (l *Layer) include(names []string, components bool) (copies []string) {
	for _, name := range names {
		path := l.path(name)
		if FileIn(path) != "" {
			base := l.loader.Load(path)
			if base.loading {
				l.err = cmp.Or(l.err, fmt.Errorf("there is a cycle: %s includes %s, which leads back to it", l.dir, path))
				continue
			}
			base.Included, l.incomplete, l.err = true, l.incomplete || base.incomplete, cmp.Or(l.err, base.err)
			l.bases, l.size = append(l.bases, base), min(l.size+base.size, maxSize+1)
			copies = append(copies, ".."+base.copyDir)
			continue
		}
		documents, err := l.loader.Documents(path)
		l.resourceFiles = append(l.resourceFiles, path)
		if err != nil {
			l.leaveOut(Gap{What: name, Why: why(name, err), Alters: components})
			continue
		}
		for _, d := range documents {
			if l.loader.builds(d) {
				l.size += 1 + len(d.JSON)/bytesPerObject
			}
		}
		copies = append(copies, l.loader.copyName(path))
		l.resources[copies[len(copies)-1]] = documents
	}
	return copies
}

// path follows a link to a folder, as kustomize does, so that ".." in it leads to the right place.
func (l *Layer) path(name string) string {
	path := filepath.Join(l.dir, name)
	if _, err := os.Readlink(path); err == nil && FileIn(path) != "" {
		path, _ = filepath.EvalSymlinks(path)
	}
	return path
}

// token matches the user, password and query of a URL.
var token = regexp.MustCompile(`(//)[^/]*@|\?.*`)

func (l *Layer) leaveOut(gap Gap) {
	gap.What = token.ReplaceAllString(gap.What, "$1") + " in " + l.Source.File
	l.gaps, l.incomplete = append(l.gaps, gap), true
}

func why(name string, err error) string {
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return "cannot be read (" + err.Error() + ")"
	case remote.MatchString(name):
		return "is remote"
	default:
		return "is not there"
	}
}

// all returns the layer and its bases, each once, outermost first.
func (l *Layer) all() []*Layer {
	layers, seen := []*Layer{l}, map[*Layer]bool{l: true}
	for i := 0; i < len(layers); i++ {
		for _, base := range layers[i].bases {
			if !seen[base] {
				layers, seen[base] = append(layers, base), true
			}
		}
	}
	return layers
}

// Files returns the paths of the kustomizations, resources and patches that a build uses.
func (l *Layer) Files() (paths []string) {
	for _, layer := range l.all() {
		paths = append(append(append(paths, FileIn(layer.dir)), layer.resourceFiles...), layer.patchFiles...)
	}
	return paths
}

// Unbuilt returns the resources as they are in their files.
func (l *Layer) Unbuilt() (documents []*manifest.Document) {
	for _, layer := range l.all() {
		for _, name := range slices.Sorted(maps.Keys(layer.resources)) {
			documents = append(documents, layer.resources[name]...)
		}
	}
	return documents
}
