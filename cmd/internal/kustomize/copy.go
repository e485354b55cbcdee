package kustomize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/certfence/certfence/cmd/internal/manifest"
)

const (
	secretKind = "Secret"
	// ChartKind is given to the document that stands for a kustomization's helmCharts.
	ChartKind = "HelmChart"
)

func (l *Layer) copyGenerators(k types.Kustomization) {
	creates := func(g types.GeneratorArgs) bool { return g.Behavior != "merge" && g.Behavior != "replace" }
	for _, g := range k.ConfigMapGenerator {
		// What it merges into may have been left out.
		if creates(g.GeneratorArgs) || !l.incomplete {
			g.FileSources, g.EnvSources = l.copyData(g.FileSources, true), l.copyData(g.EnvSources, false)
			l.spec.ConfigMapGenerator = append(l.spec.ConfigMapGenerator, g)
		}
	}
	for _, g := range k.SecretGenerator {
		// A Secret's data is never read.
		if g.KvPairSources, g.Type = (types.KvPairSources{}), ""; creates(g.GeneratorArgs) {
			l.spec.SecretGenerator = append(l.spec.SecretGenerator, g)
		}
	}
	for _, name := range k.Generators {
		documents, _ := l.inlineOrFile(name) // with none, it may add anything
		l.leaveOut(Gap{What: describe("generator", name), Why: NeedsPlugin, Text: joinJSON(documents)})
	}
	if len(k.HelmCharts) > 0 {
		text, _ := json.Marshal(types.Kustomization{Namespace: k.Namespace, HelmCharts: k.HelmCharts}) // it was JSON
		chart := &manifest.Document{TypeMeta: metav1.TypeMeta{APIVersion: "builtin", Kind: ChartKind}, JSON: text, Source: l.Source}
		l.charts, l.incomplete = append(l.charts, chart), true
	}
}

// copyData copies the files of a ConfigMap. A kustomization must not be able to print any file of the machine.
func (l *Layer) copyData(sources []string, keyed bool) (copies []string) {
	const maxMiB = 1 // as for any ConfigMap
	for _, source := range sources {
		key, name, found := strings.Cut(source, "=")
		if !found {
			key, name = filepath.Base(source), source
		}
		path := l.path(name)
		inside := func(folder string) bool { return manifest.IsWithin(path, folder) }
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			l.leaveOut(Gap{What: name, Why: why(name, fs.ErrNotExist), Text: []byte{}})
			continue
		} else if !inside(l.dir) && !slices.ContainsFunc(l.loader.Folders, inside) {
			l.leaveOut(Gap{What: name, Why: "is outside the folders that -f names", Text: []byte{}})
			continue
		}
		text, err := manifest.Reader{}.Text(path, maxMiB)
		l.err, l.size = cmp.Or(l.err, err), l.size+len(text)/bytesPerObject
		if name = l.copy(text); keyed {
			name = key + "=" + name
		}
		copies = append(copies, name)
	}
	return copies
}

func (l *Layer) copy(text []byte) (name string) {
	name = fmt.Sprint("file", len(l.files))
	l.files[name] = text
	return name
}

// copyTransformers leaves out images and replicas, which no certificate depends on, and vars, which stay placeholders.
func (l *Layer) copyTransformers(k types.Kustomization) {
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // repositories still use it
		l.copyPatch(types.Patch{Path: string(patch)})
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // repositories still use it
		l.copyPatch(patch)
	}
	for _, r := range k.Replacements {
		l.copyReplacement(r)
	}
	for _, name := range k.Configurations {
		l.spec.Configurations = append(l.spec.Configurations, l.copy(joinJSON(l.required(name))))
	}
	for _, name := range k.Transformers {
		for _, d := range l.required(name) {
			l.copyTransformer(name, d)
		}
	}
	if k.OpenAPI["path"] != "" {
		l.leaveOut(Gap{What: "the openapi schema", Why: "is not supported", Alters: true})
	}
}

func (l *Layer) copyTransformer(name string, d *manifest.Document) {
	var config unstructured.Unstructured
	var fields struct {
		types.Patch
		Replacements []types.ReplacementField `json:"replacements"`
	}
	kind := ""
	if config.UnmarshalJSON(d.JSON) == nil && json.Unmarshal(d.JSON, &fields) == nil && config.GetAPIVersion() == "builtin" {
		kind = strings.TrimSuffix(config.GetKind(), "Transformer")
	}
	switch kind {
	case "ImageTag", "ReplicaCount":
	case "Namespace", "Prefix", "Suffix", "PrefixSuffix", "Label", "Annotations": // these load no file
		text, _ := config.MarshalJSON() // it was JSON
		l.spec.Transformers = append(l.spec.Transformers, l.copy(text))
	case "Patch":
		l.copyPatch(fields.Patch)
	case "Replacement":
		for _, r := range fields.Replacements {
			l.copyReplacement(r)
		}
	default:
		l.leaveOut(Gap{What: describe("transformer", name), Why: NeedsPlugin, Alters: true})
	}
}

func (l *Layer) copyPatch(patch types.Patch) {
	for _, d := range l.required(cmp.Or(patch.Path, patch.Patch+"\n")) {
		p := types.Patch{Patch: string(d.JSON), Target: patch.Target, Options: patch.Options}
		// With a target, a patch of something that was left out is no error.
		if p.Target == nil && (l.incomplete || !l.loader.Wanted(d.Kind) || d.Kind == secretKind) {
			var named metav1.PartialObjectMetadata
			_ = json.Unmarshal(d.JSON, &named) // kustomize reports a bad patch
			p.Target = &types.Selector{ResId: resid.ResId{
				Gvk: resid.Gvk{Kind: d.Kind}, Name: regexp.QuoteMeta(named.Name), Namespace: regexp.QuoteMeta(named.Namespace),
			}}
		}
		if p.Target == nil || p.Target.Kind != secretKind {
			l.spec.Patches = append(l.spec.Patches, p)
		}
	}
}

func (l *Layer) copyReplacement(field types.ReplacementField) {
	replacements := []types.Replacement{field.Replacement}
	if field.Path != "" {
		text := joinJSON(l.required(field.Path))
		if !bytes.HasPrefix(text, []byte("[")) {
			text = fmt.Appendf(nil, "[%s]", text)
		}
		l.err = cmp.Or(l.err, json.Unmarshal(text, &replacements))
	}
	for _, r := range replacements {
		l.spec.Replacements = append(l.spec.Replacements, types.ReplacementField{Replacement: r})
	}
}

// required returns the documents of something that changes objects, and leaves a gap if there are none to be had.
func (l *Layer) required(name string) []*manifest.Document {
	documents, err := l.inlineOrFile(name)
	if err != nil {
		l.leaveOut(Gap{What: describe("patch", name), Why: why(name, err), Alters: true})
	}
	return documents
}

func (l *Layer) inlineOrFile(name string) ([]*manifest.Document, error) {
	if isInline(name) {
		return manifest.Reader{}.Parse("", strings.NewReader(name))
	}
	l.patchFiles = append(l.patchFiles, l.path(name))
	if FileIn(l.path(name)) != "" {
		l.loader.Load(l.path(name)).Included = true
	}
	return l.loader.Documents(l.path(name))
}

func isInline(name string) bool { return strings.ContainsAny(name, "\n{") }

func describe(what, name string) string {
	if isInline(name) {
		return "a " + what
	}
	return name
}

func joinJSON(documents []*manifest.Document) (text []byte) {
	for _, d := range documents {
		if text != nil {
			text = append(text, "\n---\n"...)
		}
		text = append(text, d.JSON...)
	}
	return text
}
