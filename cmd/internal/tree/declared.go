package tree

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
)

// declaredBytes is how much of an unreadable file is searched for kinds.
const declaredBytes = 8 << 20

var (
	kindField       = regexp.MustCompile(`kind["']?[ \t]*:[ \t]*["']?(\w+)`)
	apiVersionField = regexp.MustCompile(`apiVersion["']?[ \t]*:[ \t]*["']?([\w./-]+)`)
	topField        = regexp.MustCompile(`(?m)^(- )?[\w.-]+:`)
	yttAction       = regexp.MustCompile(`[:-][ \t]+#@ |#@overlay/`)
	objectField     = regexp.MustCompile(`(?m)^(metadata|spec):`)
)

// declaredKinds returns the deciding kinds in text that does not parse, as far as it shows them.
func declaredKinds(text []byte) (kinds []cluster.Kind) {
	for document := range bytes.SplitSeq(text[:min(len(text), declaredBytes)], []byte("\n---")) {
		kinds = append(kinds, declaredIn(document)...)
	}
	return kinds
}

// needsYtt reports whether ytt fills in some of the text. Its templates are valid YAML.
func needsYtt(text []byte) bool { return contains(text, "#@") && yttAction.Match(text) }

// isChartTemplate reports whether Helm fills a file in, even if it parses as it is.
func isChartTemplate(path string, text []byte) bool {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if isChart(filepath.Join(dir, "..")) && filepath.Base(dir) == "templates" {
			return contains(text, "{{")
		}
	}
	return false
}

func isChart(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "Chart.yaml"))
	return err == nil
}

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
		holdsPolicy := kind == cluster.ConfigMap && contains(document, policy.ConfigMapLabel)
		decides := holdsPolicy || manifest.Decides(string(kind))
		ours := slices.ContainsFunc(versions, func(version string) bool { return manifest.InGroup(kind, version) })
		unversioned := isObject && len(versions) == 0 && objectField.Match(document)
		misspelt := isObject && !ours && slices.Contains(versions, cmapi.SchemeGroupVersion.String())
		if (decides && (ours || unversioned)) || misspelt {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// fieldValues returns the distinct values of a field: those at the start of a line, and all.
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
