package tree

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
)

type folder map[string]string

// write makes the files in the working directory, which it changes to a new one.
func (files folder) write(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// contents are those of all roots.
type contents struct {
	objects []*Object
	Notes   []string
}

func readWith(stdin string, paths []string, exclude manifest.Patterns) (c contents, err error) {
	t, err := Read(manifest.Reader{Stdin: strings.NewReader(stdin), Namespace: "shop"}, paths, exclude)
	if err != nil {
		return c, err
	}
	for _, root := range t.Roots {
		c.objects = append(c.objects, root.Objects...)
	}
	return contents{c.objects, t.Notes(1)}, nil
}

func readPaths(paths []string, exclude manifest.Patterns) (contents, error) {
	return readWith("", paths, exclude)
}

func readFolder(exclude ...string) (contents, error) { return readPaths([]string{"."}, exclude) }

func mustRead(t *testing.T, text string) contents {
	t.Helper()
	c, err := readWith(text, []string{manifest.Stdin}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func describe(c contents) (names []string) {
	for _, o := range c.objects {
		names = append(names, manifest.Name(o.Object))
	}
	return slices.Sorted(slices.Values(names))
}

var wantBoth = []string{"Certificate shop/web", "Gateway edge/public"}

const (
	certificate  = "apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata:\n  name: web\nspec:\n  dnsNames: [shop.example.com]\n"
	gateway      = "apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata: {name: public, namespace: edge}\n"
	both         = certificate + "---\n" + gateway
	gatewayJSON  = `{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "Gateway", "metadata": {"name": "public", "namespace": "edge"}}`
	wholeGateway = gateway + "spec: {gatewayClassName: envoy, listeners: [{name: http, protocol: HTTP, port: 80}]}\n"
	broken       = "spec: [\n"
)

func TestFolderSkips(t *testing.T) {
	for name, tt := range map[string]struct {
		files folder
		notes []string
	}{
		"what is no manifest": {files: folder{
			"README.md": "# Shop", "values.yaml": "replicas: 2", "Chart.yaml": "apiVersion: v2", ".git/old.yaml": certificate,
			"patch.yaml": "- {op: remove, path: /spec}", "empty.json": "",
		}},
		"a chart": {folder{
			"chart/templates/service.yaml": "{{- if .Values.on }}\nkind: Service\n{{- end }}\n",
			"chart/templates/web.yaml":     strings.Replace(certificate, "web", "{{ .Release.Name }}", 1),
		}, []string{"The verdicts lack what templates declare (Certificate), in chart/templates/web.yaml. " +
			"To include it, render it and pipe it in: helm template CHART | certfence check -f - ...",
			"Skipped 1 unrelated template: chart/templates/service.yaml"}},
		"Jinja": {folder{"job.yaml": "{% if a %}\nkind: Job\n{% endif %}\n"}, []string{"Skipped 1 unrelated template: job.yaml"}},
		"a variable in brackets": {
			folder{"job.yaml": "kind: Job\nargs: [--to=${HOST}]\n${MORE}\n"}, []string{"Skipped 1 unrelated template: job.yaml"},
		},
		"another program's YAML": {folder{"mesh.yaml": "kind: Mesh\n", "tsconfig.json": "{\"a\": 1} }"}, []string{
			"Skipped mesh.yaml: document 1, at line 1: the Mesh has no apiVersion",
			"Skipped tsconfig.json: document 2, at line 1: it is not valid JSON: " +
				"line 1: invalid character '}' at start of value",
		}},
		"broken files that only refer to a deciding kind": {folder{
			"istio.yaml": "apiVersion: networking.istio.io/v1\nkind: Gateway\n" + broken,
			"route.yaml": "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nparentRefs:\n- kind: Gateway\n" + broken,
		}, []string{
			"Skipped istio.yaml: document 1, at line 1: it is not valid YAML: line 3: did not find expected node content",
			"Skipped route.yaml: document 1, at line 1: it is not valid YAML: line 5: did not find expected node content",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			tt.files["a/web.YAML"], tt.files["b.json"] = certificate, gatewayJSON
			tt.files.write(t)
			repository, err := readFolder()
			if got := describe(repository); err != nil || !slices.Equal(got, wantBoth) {
				t.Errorf("got %v, %v", got, err)
			}
			if !slices.Equal(repository.Notes, tt.notes) {
				t.Errorf("got notes  %q\nwant notes %q", repository.Notes, tt.notes)
			}
		})
	}
}

func TestFolderSkipsWhatLooksDeciding(t *testing.T) {
	const names, otherPolicy = "[shop.example.com]", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: opa}\ndata:\n  policy.yaml: a\n"
	edit := func(old, with string) string { return strings.Replace(certificate, old, with, 1) }
	for name, tt := range map[string]struct{ text, note string }{
		"a Jinja comment":          {"{# managed #}\n" + certificate, "templates declare"},
		"Terraform":                {edit(names, "\n%{ for d in names ~}\n  - ${d}\n%{ endfor ~}"), "templates declare"},
		"ERB":                      {edit(names, "\n<% names.each do |d| %>\n  - <%= d %>\n<% end %>"), "templates declare"},
		"a line for sed":           {edit("  name: web\n", "  name: web\n  <LABELS>\n"), "templates declare"},
		"ytt":                      {edit(names, "#@ data.values.names"), "templates declare"},
		"an action after a #":      {edit(names, `"a#b" {{ .more }}`), "templates declare"},
		"templates/of a chart":     {edit("io/v1", "io/v1alpha2") + "  secretName: web-{{ .Release.Name }}\n", "templates declare"},
		"values that name a kind":  {"kind: ClusterIssuer\nemail: a@example.com\n", "has no apiVersion"},
		"values that hold objects": {"metadata: {a: b}\nextra:\n- apiVersion: cert-manager.io/v1\n  kind: Issuer\n", "has no kind"},
		"another program's policy": {otherPolicy + broken, "not valid YAML"},
		"the same, with a number":  {otherPolicy + "  port: 80\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			folder{"good.yaml": "%YAML 1.2\n---\n" + both, "Chart.yaml": "name: shop", name + ".yaml": tt.text}.write(t)
			got, err := readFolder()
			if err != nil || !slices.Equal(describe(got), wantBoth) || !strings.Contains(strings.Join(got.Notes, ""), tt.note) {
				t.Errorf("got %v, %q, %v", describe(got), got.Notes, err)
			}
		})
	}
}

func TestPartialSpecIsAPatch(t *testing.T) {
	const ingress = "---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: web}\nspec: "
	const propagation = "---\napiVersion: policy.karmada.io/v1alpha1\nkind: PropagationPolicy\nmetadata: {name: web}\nspec: "
	for _, text := range []string{
		ingress + "{rules: [{host: shop.example.com}]}\n" + ingress + "{ingressClassName: nginx}\n",
		propagation + "{resourceSelectors: [{apiVersion: v1, kind: Secret}]}\n" + propagation + "{priority: 1}\n",
	} {
		if got := mustRead(t, text); got.objects[0].Source.Line != 2 {
			t.Errorf("the patch replaced the object: %q", got.Notes)
		}
	}
}

func TestFolderRefusesWhatVerdictsNeed(t *testing.T) {
	for name, text := range map[string]string{
		"broken YAML":                certificate + broken,
		"a variable does not excuse": strings.Replace(certificate, "[shop.example.com]", "[\"${HOST}\"", 1),
		"nor does a comment":         "# {{ .Values }}\n" + gateway + broken,
		"nor another document":       "kind: Rule\napiVersion: a/v1\ntext: '{{ $labels }}'\n---\n" + gateway + broken,
		"beside a broken document":   broken + "---\n" + gateway,
		"broken JSON":                `{"kind": "List", "items": [` + gatewayJSON,
		"no apiVersion":              "kind: Certificate\nmetadata: {name: web}\n",
		"a misspelt kind":            strings.Replace(certificate, "Certificate", "Certficate", 1),
		"a policy":                   "apiVersion: v1\nkind: ConfigMap\nmetadata: {labels: {" + policy.ConfigMapLabel + ": 'true'}}\n" + broken,
		"no kind":                    strings.Replace(certificate, "kind: Certificate", "spec2: {kind: Issuer}", 1),
		"JSON with a comment":        strings.Replace(gatewayJSON, `"metadata"`, "\n// ours\n\"metadata\"", 1),
	} {
		t.Run(name, func(t *testing.T) {
			folder{"good.yaml": both, "apps/bad.yaml": text}.write(t)
			_, err := readFolder()
			if err == nil || !strings.HasPrefix(err.Error(), "apps/bad.yaml: document") || !strings.Contains(err.Error(), "--exclude") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestNamedFileMustBeAManifest(t *testing.T) {
	files := folder{"values.yaml": "replicas: 2", "template.yaml": "{{ if .a }}\nkind: Job\n", "broken.yaml": broken}
	files.write(t)
	for path := range files {
		if _, err := readPaths([]string{path}, nil); err == nil || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if _, err := (manifest.Reader{}).Read("."); err == nil {
		t.Error("a folder of dumps must be readable throughout")
	}
}

func TestExclude(t *testing.T) {
	folder{"good.yaml": both, "apps/old/bad.yaml": certificate + broken}.write(t)
	for pattern, excludes := range map[string]bool{
		"old": true, "bad.yaml": true, "b*.yaml": true, "./apps/": true, "apps/old/*": true, "apps/**/*.yaml": true, "**/old/**": true,
		"app": false, "apps/bad.yaml": false,
	} {
		if _, err := readFolder(pattern); (err == nil) != excludes {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
	if err := (manifest.Patterns{"[a"}).Validate(); err == nil {
		t.Error("an open bracket was accepted")
	}
}

func TestDuplicates(t *testing.T) {
	twice := func(second, counts int) string {
		return fmt.Sprintf("Gateway edge/public is declared twice (standard input:1, standard input:%d). "+
			"The one at standard input:%d counts", second, counts)
	}
	const patch = ". One with an incomplete spec is taken for a patch, and not applied"
	for name, tt := range map[string]struct {
		first, second string
		port          gwapi.PortNumber
		note          string
	}{
		"the later counts":  {wholeGateway, strings.Replace(wholeGateway, "80", "81", 1), 81, twice(6, 6)},
		"a patch":           {wholeGateway, gateway, 80, twice(6, 1) + patch},
		"a patch before":    {gateway, wholeGateway, 80, twice(5, 5) + patch},
		"a patch of a spec": {wholeGateway, gateway + "spec: {gatewayClassName: a}", 80, twice(6, 1) + patch},
	} {
		t.Run(name, func(t *testing.T) {
			got := mustRead(t, tt.first+"---\n"+tt.second)
			listeners := got.objects[0].Object.(*gwapi.Gateway).Spec.Listeners
			if len(got.objects) != 1 || len(listeners) != 1 || listeners[0].Port != tt.port || !slices.Equal(got.Notes, []string{tt.note}) {
				t.Errorf("got %v, with %q", listeners, got.Notes)
			}
		})
	}
	const namespace = "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: shop, labels: "
	if labels := mustRead(t, namespace+"{a: b}}\n"+namespace+"{c: d}}\n").objects[0].Object.GetLabels(); len(labels) != 2 {
		t.Errorf("a Namespace's patch left the labels %v", labels)
	}
}
