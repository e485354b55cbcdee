package tree

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

// issuers is what the whole tree says about the names of issuers.
type issuers struct {
	// defined has no namespaces. Its value is true if something that was not rendered may rename the issuer.
	defined map[cluster.Key]bool
	// undefined are the names that occur only in references.
	undefined sets.Set[string]
}

// Undefined reports whether an issuer that an object asks for is certain not to exist: the files define issuers of its
// kind, none with a placeholder in its name, and its name occurs only in references. It returns the names of those.
func (t *Tree) Undefined(asking *Object, issuer cluster.Key) (defined []string, certain bool) {
	issuer.Namespace = ""
	open, typo := asking.Unapplied != "" || mayAdd(asking.Root.gaps, issuer) != "", false
	for key, unapplied := range t.issuers.defined {
		if key.Kind != issuer.Kind {
			continue
		}
		if !isLiteral(key.Name) {
			return nil, false
		}
		const maxTypos = 2
		defined, open = append(defined, key.Name), open || unapplied
		typo = typo || certmanager.WithinEdits(key.Name, issuer.Name, maxTypos)
	}
	// What was left out may define an issuer, but hardly one that differs from another by a slip of the hand.
	return slices.Sorted(slices.Values(defined)), len(defined) > 0 && t.issuers.undefined.Has(issuer.Name) && (!open || typo)
}

// isLiteral is false of an empty name, a placeholder and a stand-in.
func isLiteral(name string) bool {
	return len(validation.IsDNS1123Subdomain(strings.ToLower(strings.ReplaceAll(name, "_", "-")))) == 0 && !manifest.IsStandIn(name)
}

func (i *issuers) define(kind cluster.Kind, name string, unapplied bool) {
	if key := (cluster.Key{Kind: kind, Name: name}); kind == cluster.Issuer || kind == cluster.ClusterIssuer {
		i.defined[key] = i.defined[key] || unapplied
	}
}

var metadataName = regexp.MustCompile(`(?ms)^metadata:.*?\bname:[ \t]*["']?([^"'#,}\s]*)`)

func (i *issuers) addTemplate(text []byte, unapplied bool) {
	for document := range bytes.SplitSeq(text, []byte("\n---")) {
		for _, kind := range declaredKinds(document) {
			name := ""
			if match := metadataName.FindSubmatch(document); match != nil {
				name = string(match[1])
			}
			i.define(kind, name, unapplied)
		}
	}
}

var (
	// reference matches an issuer's name in an annotation, an issuerRef or a patch of either, whose value may come first.
	reference = regexp.MustCompile(`value["'\\\s:]+[\w.-]+["'\\\s,]+path["'\\\s:]+[\w./~-]*(?:issuer|issuerRef/name)\b|` +
		`(?:(?:/|~1)(?:cluster-)?issuer|issuerRef)(?:[\s"'\\{,:=/#]|value|name|(?:kind|group)["'\\\s:]+[\w.-]+)+[\w.-]+`)
	comment = regexp.MustCompile(`(?m)(?:^|[ \t])#.*\n?`)
)

// findUndefinedIssuers searches the files for the names that are asked for and that no issuer has.
func (r *reading) findUndefinedIssuers() {
	names := sets.New[string]()
	for _, request := range r.Requests {
		names.Insert(request.Issuer.Name)
	}
	for _, root := range r.Roots {
		for _, o := range root.Objects {
			r.issuers.define(cluster.KeyOf(o.Object).Kind, o.Object.GetName(), o.Unapplied != "")
			annotations := o.Object.GetAnnotations()
			names.Insert(annotations[cmapi.IngressIssuerNameAnnotationKey], annotations[cmapi.IngressClusterIssuerNameAnnotationKey])
			if cert, ok := o.Object.(*cmapi.Certificate); ok {
				names.Insert(cert.Spec.IssuerRef.Name)
			}
		}
	}
	for key := range r.issuers.defined {
		names.Delete(key.Name)
	}
	maps.DeleteFunc(names, func(name string, _ sets.Empty) bool { return !isLiteral(name) })
	r.issuers.undefined = names
	for _, text := range r.substituted {
		r.searchNames(text)
	}
	for _, f := range r.files {
		for _, d := range f.documents {
			r.searchNames(d.JSON)
		}
		if f.Err != nil && names.Len() > 0 {
			r.searchNames(manifest.TextOf(f.Path))
		} else if names.Len() > 0 {
			r.searchNames(bytes.Join(comment.FindAll(manifest.TextOf(f.Path), -1), nil))
		}
	}
	for _, path := range r.paths {
		_ = filepath.WalkDir(path+string(os.PathSeparator), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || names.Len() == 0 || entry.Name() == ".git" {
				return fs.SkipDir
			}
			kind := cmp.Or(filepath.Ext(path), entry.Name())
			if slices.Contains(templateTypes, kind) {
				r.issuers.addTemplate(manifest.TextOf(path), true)
			}
			if slices.Contains(searchedTypes, kind) && r.files[keyOf(path)] == nil {
				r.searchNames(manifest.TextOf(path))
			}
			return nil
		})
	}
}

// searchNames no longer counts as undefined the names that a text has outside references.
func (r *reading) searchNames(text []byte) {
	for name := range r.issuers.undefined {
		if !contains(text, name) {
			continue
		}
		rest := text
		// A Flux variable only passes the name on, and the documents that it went into are searched.
		for variable := range r.variables[name] {
			rest = bytes.ReplaceAll(rest, fmt.Appendf(nil, "%q:%q", variable, name), nil)
		}
		if hasName(reference.ReplaceAll(bytes.ReplaceAll(rest, []byte(`\n`), []byte("\n")), nil), name) {
			r.issuers.undefined.Delete(name)
		}
	}
}

var (
	templateTypes = strings.Fields(".tpl .tftpl .tmpl .gotmpl .j2")
	// searchedTypes are the extensions and names of files that can make an issuer, or tell a person to.
	searchedTypes = append(strings.Fields(".yaml .yml .tf .tfvars .hcl .jsonnet .libsonnet .cue .nix .sh .ps1 .py .ts .go .md Makefile"),
		templateTypes...)
)
