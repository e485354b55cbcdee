package kustomize

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/certfence/certfence/cmd/internal/manifest"
)

const (
	// maxSize is how many objects and kustomizations one build may load. A large object counts as several.
	maxSize        = 5000
	bytesPerObject = 16 << 10
	// originField carries an object's index through the build. A patch of the annotations would remove one of those.
	originField = "certfenceOrigin"
)

// A Build is what a kustomization deploys.
type Build struct {
	// Documents have the Source of the resource that they were made from.
	Documents []*manifest.Document
	// Overlays are the files that can change those, outermost first.
	Overlays []string
	Gaps     []Gap
}

// builds reports whether a resource is of a wanted kind, or may name an issuer.
func (ld *Loader) builds(d *manifest.Document) bool {
	return ld.Wanted(d.Kind) ||
		(d.Kind != "" && d.Kind != "CustomResourceDefinition" && bytes.Contains(d.JSON, []byte("ssuer")))
}

// Build runs kustomize. With an error, the Build has the resources as they are in their files.
func (l *Layer) Build() (b Build, err error) {
	layers := l.all()
	switch {
	case l.err != nil:
		err = l.err
	case l.size > maxSize:
		err = fmt.Errorf("it expands to more than the limit of %d objects and kustomizations", maxSize)
	default:
		b.Documents, err = run(layers)
	}
	if err != nil {
		b.Documents = l.Unbuilt()
	}
	for _, layer := range layers {
		b.Documents, b.Gaps = append(b.Documents, layer.charts...), append(b.Gaps, layer.gaps...)
		b.Overlays = append(append(b.Overlays, layer.Source.File), layer.patchFiles...)
	}
	return b, err
}

func run(layers []*Layer) (documents []*manifest.Document, err error) {
	defer func() {
		if cause := recover(); cause != nil { // kustomize panics at some malformed objects
			err = fmt.Errorf("%v", cause)
		}
	}()
	jsonpatch.AccumulatedCopySizeLimit = 1 << 20 // each "copy" in a patch can double an object
	fs := filesys.MakeFsInMemory()
	origins, err := write(fs, layers)
	if err != nil {
		return nil, err
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(fs, layers[0].copyDir)
	if err != nil {
		return nil, layers[0].loader.explain(err)
	}
	generates := func(l *Layer) bool { return len(l.spec.ConfigMapGenerator) > 0 }
	generator := layers[max(0, slices.IndexFunc(layers, generates))]
	for _, resource := range built.Resources() {
		d := manifest.Document{Source: generator.Source}
		if origin, _ := resource.Pipe(yaml.Clear(originField)); origin != nil {
			if i, err := strconv.Atoi(origin.YNode().Value); err == nil && i >= 0 && i < len(origins) {
				d = *origins[i]
			}
		}
		d.APIVersion, d.Kind = resource.GetApiVersion(), resource.GetKind()
		if d.JSON, err = resource.MarshalJSON(); err != nil {
			return nil, err
		}
		documents = append(documents, &d)
	}
	return documents, nil
}

// write makes the copies of the layers, and returns the resources in them.
func write(fs filesys.FileSystem, layers []*Layer) (origins []*manifest.Document, err error) {
	put := func(l *Layer, name string, text []byte) {
		err = errors.Join(err, fs.WriteFile(l.copyDir+"/"+name, text))
	}
	// A replacement may take its value from any object.
	sources, kinds := sets.New[string](), sets.New("", "ConfigMap")
	for _, l := range layers {
		for _, r := range l.spec.Replacements {
			if r.Source != nil {
				sources.Insert(r.Source.Kind)
			}
		}
	}
	for _, l := range layers {
		for name, documents := range l.resources {
			var text []byte
			for _, d := range documents {
				if d.Kind == "" || (!l.loader.builds(d) && !sources.HasAny(d.Kind, "")) {
					continue
				}
				object := d.JSON
				if d.Kind == secretKind {
					object = d.MetadataOnly()
				} else {
					kinds.Insert(d.Kind)
				}
				text, origins = fmt.Appendf(text, "---\n{%q:%d,%s\n", originField, len(origins), object[1:]), append(origins, d)
			}
			put(l, name, text)
		}
	}
	for _, l := range layers {
		spec := l.spec
		spec.Replacements = targeting(kinds, spec.Replacements)
		text, _ := json.Marshal(spec) // it was JSON
		put(l, konfig.DefaultKustomizationFileName(), text)
		for name, text := range l.files {
			put(l, name, text)
		}
	}
	return origins, err
}

// targeting returns the replacements into some kinds. The others could only fail the build, for want of their source.
func targeting(kinds sets.Set[string], replacements []types.ReplacementField) (kept []types.ReplacementField) {
	for _, r := range replacements {
		r.Targets = slices.DeleteFunc(slices.Clone(r.Targets), func(t *types.TargetSelector) bool {
			return t == nil || t.Select == nil || !kinds.Has(t.Select.Kind)
		})
		if len(r.Targets) > 0 {
			kept = append(kept, r)
		}
	}
	return kept
}

var (
	// kustomize tries each resource as a file and then as a folder, and gives both errors at each level of bases.
	inFile   = regexp.MustCompile(`(?s)^.*accumulation err='(.*)': must build at directory`)
	inFolder = regexp.MustCompile(`(?s)^.*recursed \w+ (?:of|from) (.*)`)
	copyPath = regexp.MustCompile(`(?:/copy\d{6})?/?copy(\d{6})`)
)

// explain shortens kustomize's error, and gives it the paths on disk.
func (ld *Loader) explain(err error) error {
	const maxRunes = 400
	text := err.Error()
	for _, cause := range []*regexp.Regexp{inFile, inFolder} {
		if match := cause.FindStringSubmatch(text); match != nil {
			text = match[1]
		}
	}
	text = copyPath.ReplaceAllStringFunc(text, func(name string) string {
		if i, _ := strconv.Atoi(copyPath.FindStringSubmatch(name)[1]); i < len(ld.paths) {
			return ld.paths[i]
		}
		return name
	})
	return fmt.Errorf("%.*s", maxRunes, strings.Join(strings.Fields(text), " "))
}
