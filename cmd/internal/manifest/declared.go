package manifest

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
)

// declaredBytes is how much of an unreadable file is searched for kinds.
const declaredBytes = 8 << 20

var (
	kindField       = regexp.MustCompile(`kind["']?[ \t]*:[ \t]*["']?(\w+)`)
	apiVersionField = regexp.MustCompile(`apiVersion["']?[ \t]*:[ \t]*["']?([\w./-]+)`)
	topField        = regexp.MustCompile(`(?m)^(- )?[\w.-]+:`)
	objectField     = regexp.MustCompile(`(?m)^(metadata|spec):`)
)

// declaredKinds gives the deciding kinds in a file that does not parse, as far as its text shows them.
func declaredKinds(file File) (kinds []cluster.Kind) {
	for document := range bytes.SplitSeq(startOf(file), []byte("\n---")) {
		kinds = append(kinds, declaredIn(document)...)
	}
	return kinds
}

// startOf returns a file's text, or nil if it is too large to search or cannot be read.
func startOf(file File) []byte {
	if file.Irregular {
		return nil
	}
	text, _ := Reader{}.Text(file.Path, 0) // any part of it helps
	return text[:min(len(text), declaredBytes)]
}

// yttAction matches a value or an overlay of ytt, whose templates are valid YAML.
var yttAction = regexp.MustCompile(`[:-][ \t]+#@ |#@overlay/`)

func declaredIn(document []byte) (kinds []cluster.Kind) {
	topKinds, allKinds := fieldValues(kindField, document)
	topVersions, versions := fieldValues(apiVersionField, document)
	// Another program's YAML, such as a chart's values, may have objects inside it.
	if len(topKinds)+len(topVersions) == 0 && topField.Match(document) {
		return nil
	}
	// Below the top of an object, a kind is only a reference. In a List or in JSON, every kind is indented.
	isObject := len(topKinds) > 0 && !strings.HasSuffix(topKinds[0], "List")
	if isObject {
		allKinds, versions = topKinds, topVersions
	}
	for _, name := range allKinds {
		kind := cluster.Kind(strings.TrimSuffix(name, "List"))
		holdsPolicy := kind == cluster.ConfigMap && mentions(document, policy.ConfigMapLabel)
		decides := holdsPolicy || slices.Contains(decidingKinds, kind)
		ours := slices.ContainsFunc(versions, func(version string) bool { return inGroup(kind, version) })
		unversioned := isObject && len(versions) == 0 && objectField.Match(document)
		misspelt := isObject && !ours && slices.Contains(versions, cmapi.SchemeGroupVersion.String())
		if (decides && (ours || unversioned)) || misspelt {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// fieldValues gives the distinct values of a field: those at the start of a line, and all.
func fieldValues(field *regexp.Regexp, text []byte) (top, all []string) {
	for _, match := range field.FindAllSubmatchIndex(text, -1) {
		value := string(text[match[2]:match[3]])
		all = append(all, value)
		if match[0] == 0 || text[match[0]-1] == '\n' {
			top = append(top, value)
		}
	}
	slices.Sort(all)
	return top, slices.Compact(all)
}
