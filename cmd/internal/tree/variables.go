package tree

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy/cluster"
)

// configMaps are those of one cluster, which Flux may take variables from.
type configMaps map[cluster.Key]variableSource

type variableSource struct {
	values map[string]string
	file   string
}

// awaits reports whether the deployment takes variables from a ConfigMap that is not known yet.
func (d deployment) awaits(known configMaps) bool {
	return d.postBuild != nil && slices.ContainsFunc(d.postBuild.SubstituteFrom, func(from cluster.Key) bool {
		from.Namespace = d.by.Namespace
		return from.Kind == cluster.ConfigMap && known[from].file == ""
	})
}

// substituteAll fills in a build's variables. They are complete if no source is a Secret or an unknown ConfigMap.
func (r *reading) substituteAll(d *deployed, known configMaps) {
	values, complete := map[string]string{}, true
	for _, from := range d.postBuild.SubstituteFrom {
		from.Namespace = d.by.Namespace
		source, found := known[from]
		maps.Copy(values, source.values)
		d.Overlays, complete = append(d.Overlays, source.file), complete && found
	}
	maps.Copy(values, d.postBuild.Substitute)
	for i, document := range d.Documents {
		d.Documents[i] = r.substitute(document, values, complete)
	}
}

// variable matches ${NAME}, ${NAME:=default} and the escape $$.
var variable = regexp.MustCompile(`\$\$|\$\{(\w+)(:?[=-]([^{}]*))?\}`)

// substitute fills in variables as Flux does, in YAML, where a value may become a number or a list.
// One whose value is not known stays a placeholder.
func (r *reading) substitute(d *manifest.Document, values map[string]string, complete bool) *manifest.Document {
	const maxBytes = 1 << 20
	if !contains(d.JSON, "${") || contains(d.JSON, `"kustomize.toolkit.fluxcd.io/substitute":"disabled"`) {
		return d
	}
	text, _ := yaml.JSONToYAML(d.JSON) // it is valid
	added := 0
	filled := variable.ReplaceAllStringFunc(string(text), func(match string) string {
		parts := variable.FindStringSubmatch(match)
		value, found := values[parts[1]]
		switch added += len(value); {
		case match == "$$":
			return "$"
		case added > maxBytes:
			return match
		case value == "" && parts[2] != "" && (found || complete):
			return parts[3]
		case found:
			r.variables[value] = r.variables[value].Union(sets.New(parts[1]))
			return strings.ReplaceAll(value, "\n", "")
		default:
			return match
		}
	})
	parsed, _ := r.reader.Parse("", strings.NewReader(filled))
	if len(parsed) != 1 {
		return d
	}
	result := *d
	result.JSON, r.substituted = parsed[0].JSON, append(r.substituted, parsed[0].JSON)
	return &result
}
