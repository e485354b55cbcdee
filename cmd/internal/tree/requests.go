package tree

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/cmd/internal/kustomize"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

// A Request is a place in Helm values, a template or an unrelated kind that asks for a certificate.
type Request struct {
	// Object has the place, but no Entry.Object.
	*Object
	// Issuer has no name if the request is for the default issuer, an external one, or a placeholder.
	Issuer cluster.Key
	// Annotations are those that ask, if any do.
	Annotations map[string]string

	// path is where it is in the values, and text the whole document.
	path     string
	text     []byte
	inObject bool
}

// findRequests searches a document of a kind that is not evaluated.
func (r *reading) findRequests(root *Root, d *manifest.Document, overlays []string) {
	isConfigMap := d.Kind == string(cluster.ConfigMap)
	// A generated ConfigMap's files are searched themselves.
	if d.Kind == "CustomResourceDefinition" || (isConfigMap && kustomize.IsFile(d.Source.File)) ||
		(!isConfigMap && manifest.InGroup(cluster.Kind(d.Kind), d.APIVersion)) || !mayAsk(d.JSON) {
		return
	}
	place := &Object{Entry: manifest.Entry{Source: d.Source}, Root: root, overlays: overlays}
	var value any
	_ = json.Unmarshal(d.JSON, &value) // it is valid
	r.searchValue(Request{Object: place, text: d.JSON, inObject: d.Kind != ""}, nil, value)
}

func mayAsk(text []byte) bool { return contains(text, "ssuer") || contains(text, "tls-acme") }

// searchValue walks a chart's values, which have no schema.
func (r *reading) searchValue(request Request, path []string, value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			r.searchValue(request, path, item)
		}
	case string:
		// Argo CD, k3s and ConfigMaps hold values as text.
		if !strings.Contains(v, "\n") || !mayAsk([]byte(v)) {
			return
		}
		documents, err := r.reader.Parse("", strings.NewReader(v))
		if err != nil {
			r.issuers.addTemplate([]byte(v), false)
			r.findRequestsInText([]byte(v), func(int) *Object { return request.Object })
		}
		for _, d := range documents {
			var inner map[string]any
			_ = json.Unmarshal(d.JSON, &inner) // other text has no requests
			r.searchValue(request, path, inner)
		}
	case map[string]any:
		if v["enabled"] == false {
			return
		}
		fields := map[string]string{}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			r.searchValue(request, append(slices.Clip(path), key), v[key])
			if text, isText := v[key].(string); isText {
				fields[key] = text
			}
		}
		// Many charts deploy whole objects from their values.
		if metadata, _ := v["metadata"].(map[string]any); metadata != nil && fields["apiVersion"] == cmapi.SchemeGroupVersion.String() {
			r.issuers.define(cluster.Kind(fields["kind"]), fmt.Sprint(metadata["name"]), false)
		}
		// Argo CD's parameters set one value each, by a path in which dots are escaped.
		if match := parameter.FindStringSubmatch(strings.ReplaceAll(fields["name"], `\`, "")); match != nil {
			path, fields = []string{match[1]}, map[string]string{match[2]: fields["value"]}
		}
		request.path = strings.Join(path, ".")
		r.addRequest(request, fields)
	}
}

var (
	parameter = regexp.MustCompile(`^(.*)\."?(cert-manager\.io/[\w-]+)"?$`)
	// ownerAnnotations matches the paths where charts keep the annotations of an Ingress or a Gateway.
	ownerAnnotations = regexp.MustCompile(`(?i)(ingress|gateway).*annotations$`)
)

// addRequest keeps a mapping that is an issuerRef, or has annotations that ask for a certificate or try to.
func (r *reading) addRequest(request Request, fields map[string]string) {
	kind, name, group := fields["kind"], fields["name"], fields["group"]
	meta := &metav1.ObjectMeta{Annotations: fields}
	switch path := "." + request.path; {
	case strings.HasSuffix(path, ".spec.issuerRef") && name != "":
		kind = cmp.Or(kind, cmapi.IssuerKind) // elsewhere, the default is the chart's
	case strings.HasSuffix(path, ".issuerRef") && name != "":
	case certmanager.NamesIssuer(meta) || (ownerAnnotations.MatchString(path) && certmanager.MistakenAnnotation(meta) != ""):
		kind, group = cmp.Or(fields[cmapi.IssuerKindAnnotationKey], cmapi.IssuerKind), fields[cmapi.IssuerGroupAnnotationKey]
		request.Annotations, name = fields, fields[cmapi.IngressIssuerNameAnnotationKey]
		if clusterIssuer := fields[cmapi.IngressClusterIssuerNameAnnotationKey]; clusterIssuer != "" {
			kind, name = cmapi.ClusterIssuerKind, clusterIssuer
		}
	case fields["clusterIssuer"]+fields["issuerName"] != "":
		name = "" // only the chart knows whether it uses that issuer or makes it
	default:
		return
	}
	if cmp.Or(group, cmapi.SchemeGroupVersion.Group) == cmapi.SchemeGroupVersion.Group {
		request.Issuer = cluster.Key{Kind: cluster.Kind(kind), Name: name}
	}
	r.Requests = append(r.Requests, request)
}

var (
	// requestLines matches an issuerRef, or an annotation about the issuer.
	requestLines = regexp.MustCompile(`(?m)^[ \t]*(issuerRef):\s*\n(?:[ \t]+(?:name|kind|group):.*\n?)+|` +
		`^[ \t]*["']?cert-manager\.io/[\w-]*issuer.*`)
	fieldLine = regexp.MustCompile(`(?m)^[ \t]*["']?([\w./-]+)["']?:[ \t]*["']?([^"'#\s]*)`)
)

// findRequestsInText searches a template, which does not parse. It asks for the place of each line that has one.
func (r *reading) findRequestsInText(text []byte, place func(line int) *Object) {
	external := contains(text, cmapi.IssuerGroupAnnotationKey) || contains(text, cmapi.IssuerKindAnnotationKey)
	line, counted := 1, 0
	for _, at := range requestLines.FindAllSubmatchIndex(text, -1) {
		line, counted = line+bytes.Count(text[counted:at[0]], []byte("\n")), at[0]
		request, fields := Request{Object: place(line)}, map[string]string{}
		for _, field := range fieldLine.FindAllSubmatch(text[at[0]:at[1]], -1) {
			fields[string(field[1])] = string(field[2])
		}
		if at[2] >= 0 {
			request.path = "issuerRef"
		} else if external {
			fields[cmapi.IssuerGroupAnnotationKey] = "?"
		}
		r.addRequest(request, fields)
	}
}

// skipSamples clears the requests in values that are not deployed as they are: those that a
// chart is tested with, and defaults that other values replace. It marks those that others may replace.
func (r *reading) skipSamples() {
	for i, request := range r.Requests {
		dir, name := filepath.Split(request.Source.File)
		folder := filepath.Base(dir)
		sample := slices.Contains([]string{"ci", "tests", "examples"}, folder) && isChart(filepath.Join(dir, ".."))
		for _, other := range r.Requests {
			if name != "values.yaml" || sample {
				break
			}
			if other.Source.File == request.Source.File || !strings.HasSuffix(other.path, request.path) {
				continue
			}
			named := hasName(other.text, folder)
			// Only an object, such as an Application, can deploy a chart by its name.
			sample = strings.HasPrefix(other.Source.File, dir) || (named && isChart(dir) && other.inObject)
			if named || hasName([]byte(other.Source.File), folder) {
				request.Unapplied = other.Source.File
			}
		}
		if sample {
			r.Requests[i].Issuer, r.Requests[i].Annotations = cluster.Key{}, nil
		}
	}
}

func (r *reading) requestsNote() []string {
	var files []string
	for _, request := range r.Requests {
		files = append(files, manifest.Describe(request.Source.File))
	}
	if slices.Sort(files); len(files) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Checked only the issuer's name for the requests in Helm values and other unrendered text, in %s",
		strings.Join(slices.Compact(files), ", "))}
}
