package status

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

// summarize returns a policy as a few lines of YAML, without its unset fields.
func summarize(p *policy.Policy) (lines []string) {
	if p.Paused {
		lines = append(lines, "paused: true")
	}
	lines = append(lines, "topology: "+oneLine(p.Topology), "preflight: "+oneLine(p.Preflight))
	if len(p.Exemptions) > 0 {
		lines = append(lines, "exemptions:")
	}
	for _, exemption := range p.Exemptions[:min(len(p.Exemptions), maxExemptions)] {
		lines = append(lines, "- "+oneLine(exemption))
	}
	if more := len(p.Exemptions) - maxExemptions; more > 0 {
		lines = append(lines, "# and "+finding.Count(more, "more exemption"))
	}
	return lines
}

// oneLine goes by way of JSON, which has the fields' names and is YAML in flow style.
func oneLine[T policy.Topology | policy.Preflight | policy.Exemption](part T) string {
	encoded, err := json.Marshal(part)
	utilruntime.Must(err) // plain data always encodes
	var document yaml.Node
	if err := yaml.Unmarshal(encoded, &document); err != nil {
		return string(encoded) // YAML refuses some control characters that JSON allows
	}
	prune(document.Content[0])
	text, err := yaml.Marshal(&document)
	utilruntime.Must(err)
	return strings.TrimSpace(string(text))
}

// prune drops needless quotes and empty fields, and reports whether nothing is left.
func prune(node *yaml.Node) (empty bool) {
	switch node.Kind {
	case yaml.ScalarNode:
		node.Style = 0
		return node.Tag == "!!null"
	case yaml.MappingNode:
		var kept []*yaml.Node
		for field := range slices.Chunk(node.Content, 2) {
			prune(field[0])
			unset := prune(field[1])
			if !unset {
				kept = append(kept, field...)
			}
		}
		node.Content = kept
	default:
		node.Content = slices.DeleteFunc(node.Content, prune)
	}
	return len(node.Content) == 0
}
