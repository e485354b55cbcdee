package manifest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
)

type tree map[string]string

// write makes the files in the working directory, which it changes to a new one.
func (files tree) write(t *testing.T) {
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

func readFolder(exclude ...string) (Repository, error) {
	return Reader{Namespace: "shop"}.ReadRepository([]string{"."}, exclude)
}

const (
	wholeGateway = gateway + "spec: {gatewayClassName: envoy, listeners: [{name: http, protocol: HTTP, port: 80}]}\n"
	broken       = "spec: [\n"
)

func TestFolderPassesOver(t *testing.T) {
	for name, tt := range map[string]struct {
		files tree
		notes []string
	}{
		"what is no manifest": {files: tree{
			"README.md": "# Shop", "values.yaml": "replicas: 2", "Chart.yaml": "apiVersion: v2", ".git/old.yaml": certificate,
			"patch.yaml": "- {op: remove, path: /spec}", "empty.json": "",
		}},
		"a chart": {tree{
			"chart/templates/service.yaml": "{{- if .Values.on }}\nkind: Service\n{{- end }}\n",
			"chart/templates/web.yaml":     strings.Replace(certificate, "web", "{{ .Release.Name }}", 1),
		}, []string{"Passed over 2 templates in chart/templates: service.yaml, web.yaml. The verdicts lack what is declared there " +
			"(Certificate); to include it, render it and pipe it in: helm template CHART | certfence check -f - ..."}},
		"Jinja": {tree{"job.yaml": "{% if a %}\nkind: Job\n{% endif %}\n"}, []string{"Passed over the template job.yaml"}},
		"a variable in brackets": {
			tree{"job.yaml": "kind: Job\nargs: [--to=${HOST}]\n${MORE}\n"}, []string{"Passed over the template job.yaml"},
		},
		"another program's YAML": {tree{"mesh.yaml": "kind: Mesh\n", "tsconfig.json": "{\"a\": 1} }"}, []string{
			"Passed over mesh.yaml: document 1, at line 1: the Mesh has no apiVersion",
			"Passed over tsconfig.json: document 2, at line 1: it is not valid JSON: " +
				"line 1: invalid character '}' at start of value",
		}},
		"broken files that only refer to a deciding kind": {tree{
			"istio.yaml": "apiVersion: networking.istio.io/v1\nkind: Gateway\n" + broken,
			"route.yaml": "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nparentRefs:\n- kind: Gateway\n" + broken,
		}, []string{
			"Passed over istio.yaml: document 1, at line 1: it is not valid YAML: line 3: did not find expected node content",
			"Passed over route.yaml: document 1, at line 1: it is not valid YAML: line 5: did not find expected node content",
		}},
		"kustomize's files": {tree{
			"prod/kustomization.yaml": "resources: [../a]\npatches: [{path: any.yaml}]\npatchesStrategicMerge: [./replicas.yaml]\n",
			"prod/any.yaml":           strings.Replace(certificate, "web", "not-important", 1),
			"prod/replicas.yaml":      "kind: Deployment\n",
		}, []string{
			"Did not build 1 kustomization (in prod), so no namespace, prefix or patch was applied. " +
				"To check what is deployed: kustomize build FOLDER | certfence check -f - ...",
			"Passed over prod/any.yaml, which a kustomization uses as a patch",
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

func TestFolderPassesOverWhatLooksDeciding(t *testing.T) {
	const names, otherPolicy = "[shop.example.com]", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: opa}\ndata:\n  policy.yaml: a\n"
	edit := func(old, with string) string { return strings.Replace(certificate, old, with, 1) }
	for name, tt := range map[string]struct{ text, note string }{
		"a Jinja comment":          {"{# managed #}\n" + certificate, "the template"},
		"Terraform":                {edit(names, "\n%{ for d in names ~}\n  - ${d}\n%{ endfor ~}"), "the template"},
		"ERB":                      {edit(names, "\n<% names.each do |d| %>\n  - <%= d %>\n<% end %>"), "the template"},
		"ytt":                      {edit(names, "#@ data.values.names"), "the template"},
		"an action after a #":      {edit(names, `"a#b" {{ .more }}`), "the template"},
		"templates/of a chart":     {edit("io/v1", "io/v1alpha2") + "  secretName: web-{{ .Release.Name }}\n", "the template"},
		"values that name a kind":  {"kind: ClusterIssuer\nemail: a@example.com\n", "has no apiVersion"},
		"values that hold objects": {"metadata: {a: b}\nextra:\n- apiVersion: cert-manager.io/v1\n  kind: Issuer\n", "has no kind"},
		"another program's policy": {otherPolicy + broken, "not valid YAML"},
		"the same, with a number":  {otherPolicy + "  port: 80\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			tree{"good.yaml": "%YAML 1.2\n---\n" + both, "Chart.yaml": "name: shop", name + ".yaml": tt.text}.write(t)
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
		if got := mustRead(t, text); got.Entries[0].Source.Line != 2 {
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
			tree{"good.yaml": both, "apps/bad.yaml": text}.write(t)
			_, err := readFolder()
			if err == nil || !strings.HasPrefix(err.Error(), "apps/bad.yaml: document") || !strings.Contains(err.Error(), "--exclude") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestNamedFileMustBeAManifest(t *testing.T) {
	files := tree{"values.yaml": "replicas: 2", "template.yaml": "{{ if .a }}\nkind: Job\n", "broken.yaml": broken}
	files.write(t)
	for path := range files {
		if _, err := (Reader{}).ReadRepository([]string{path}, nil); err == nil || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if _, err := (Reader{}).Read("."); err == nil {
		t.Error("a folder of dumps must be readable throughout")
	}
}

func TestExclude(t *testing.T) {
	tree{"good.yaml": both, "apps/old/bad.yaml": certificate + broken}.write(t)
	for pattern, excludes := range map[string]bool{
		"old": true, "bad.yaml": true, "b*.yaml": true, "./apps/": true, "apps/old/*": true, "apps/**/*.yaml": true, "**/old/**": true,
		"app": false, "apps/bad.yaml": false,
	} {
		if _, err := readFolder(pattern); (err == nil) != excludes {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
	if err := (Patterns{"[a"}).Validate(); err == nil {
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
			listeners := got.Entries[0].Object.(*gwapi.Gateway).Spec.Listeners
			if len(got.Entries) != 1 || len(listeners) != 1 || listeners[0].Port != tt.port || !slices.Equal(got.Notes, []string{tt.note}) {
				t.Errorf("got %v, with %q", listeners, got.Notes)
			}
		})
	}
	const namespace = "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: shop, labels: "
	if labels := mustRead(t, namespace+"{a: b}}\n"+namespace+"{c: d}}\n").Entries[0].Object.GetLabels(); len(labels) != 2 {
		t.Errorf("a Namespace's patch left the labels %v", labels)
	}
}

func TestUnknownFieldIsNoted(t *testing.T) {
	got := mustRead(t, strings.Replace(certificate, "dnsNames", "subject: {x: 1}\n  dnsnames", 1)).Notes
	want := []string{
		`standard input:1: Certificate shop/web has the unknown field "spec.dnsnames", which was ignored`,
		`standard input:1: Certificate shop/web has the unknown field "spec.subject.x", which was ignored`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestPlaceholders(t *testing.T) {
	for _, name := range []string{"_", "${APP}-tls", "$(NAME)", "$APP", "'{{ .Name }}'", "APP_NAME", "<name>", "__name__", "'#{name}#'", "((name))"} {
		text := strings.Replace(certificate, "name: web", "name: "+name+"\n  namespace: "+name, 1)
		if _, err := read(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	want := []string{`standard input:1: metadata.namespace is "EDGE", which is not valid, so it was taken for a placeholder`}
	if notes := mustRead(t, strings.Replace(gateway, "edge", "EDGE", 1)).Notes; !slices.Equal(notes, want) {
		t.Errorf("got the notes %q", notes)
	}
	entry := mustRead(t, certificate+"  duration: ${LIFE}\n  isCA: ${CA:=false}\n  secretName: ${APP}\n").Entries[0]
	spec := entry.Object.(*cmapi.Certificate).Spec
	if !maps.Equal(entry.Unfilled, map[string]string{"duration": "${LIFE}", "isCA": "${CA:=false}"}) || spec.SecretName != "${APP}" || len(spec.DNSNames) != 1 {
		t.Errorf("got %v, without %v", spec, entry.Unfilled)
	}
}

func TestMayEqual(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"shop.${DOMAIN}", "shop.example.com"}:   true,
		{"www.example.com", "shop.${DOMAIN}"}:    false,
		{"${A}", "public"}:                       true,
		{"a${A}a", "a"}:                          false,
		{"shop.${DOMAIN}", "${APP}.example.com"}: true,
		{"${A}.example.org", "${B}.example.com"}: false,
		{"shop", "shop"}:                         true,
	} {
		if MayEqual(pair[0], pair[1]) != want {
			t.Errorf("%q: want %t", pair, want)
		}
	}
}
