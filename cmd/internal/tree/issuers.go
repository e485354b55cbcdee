package tree

import (
	"bytes"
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
	// defined has no namespaces. Its value is true if a build that might have renamed the issuer failed.
	defined map[cluster.Key]bool
	// undefined are the names that occur only in references.
	undefined sets.Set[string]
}

// Undefined reports whether an issuer that a root asks for is certain not to exist: the files define issuers of its
// kind, none with a placeholder in its name, and its name occurs only in references. It returns the names of those.
func (t *Tree) Undefined(root *Root, issuer cluster.Key) (defined []string, certain bool) {
	issuer.Namespace = ""
	open, typo := mayAdd(root.gaps, issuer) != "", false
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

var metadataName = regexp.MustCompile(`(?ms)^metadata:.*?\bname:[ \t]*["']?([^"'#\s]*)`)

func (i *issuers) addTemplate(text []byte) {
	for document := range bytes.SplitSeq(text, []byte("\n---")) {
		for _, kind := range declaredKinds(document) {
			name := ""
			if match := metadataName.FindSubmatch(document); match != nil {
				name = string(match[1])
			}
			i.define(kind, name, false)
		}
	}
}

// reference matches a comment, or an issuer's name in an annotation, an issuerRef or a patch of either.
var reference = regexp.MustCompile(`(?m)(?:^|\s)#.*$|(?:(?:/|~1)(?:cluster-)?issuer|issuerRef)` +
	`(?:[\s"'\\{,:=/]|value|name|(?:kind|group)["'\\\s:]+[\w.-]+)+[\w.-]+`)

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
	maps.DeleteFunc(names, func(name string, _ sets.Empty) bool { return !isLiteral(name) || len(r.issuers.defined) == 0 })
	search := func(text []byte) {
		var rest []byte
		for name := range names {
			if rest == nil && contains(text, name) {
				rest = reference.ReplaceAll(bytes.ReplaceAll(text, []byte(`\n`), []byte("\n")), nil)
			}
			if hasName(rest, name) {
				names.Delete(name)
			}
		}
	}
	for _, f := range r.files {
		for _, d := range f.documents {
			search(d.JSON)
		}
		if f.Err != nil && names.Len() > 0 {
			search(manifest.TextOf(f.Path))
		}
	}
	for _, path := range r.paths {
		_ = filepath.WalkDir(path+string(os.PathSeparator), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || names.Len() == 0 || entry.Name() == ".git" {
				return fs.SkipDir
			}
			if slices.Contains(programExtensions, filepath.Ext(path)) {
				search(manifest.TextOf(path))
			}
			return nil
		})
	}
	r.issuers.undefined = names
}

// programExtensions are those of files that are no manifests, but can make an issuer.
var programExtensions = strings.Fields(".tf .tfvars .hcl .tpl .tftpl .tmpl .gotmpl .j2 .jsonnet .libsonnet .cue .nix .sh .py .ts")

// hasName reports whether text has a name, other than as a part of a longer one.
func hasName(text []byte, name string) bool {
	inName := func(i int) bool {
		return i >= 0 && i < len(text) && strings.IndexByte("abcdefghijklmnopqrstuvwxyz0123456789.-", text[i]) >= 0
	}
	for from := 0; name != ""; from++ {
		i := bytes.Index(text[from:], []byte(name))
		if i < 0 {
			break
		}
		if from += i; !inName(from-1) && !inName(from+len(name)) {
			return true
		}
	}
	return false
}
