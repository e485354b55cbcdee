package manifest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
)

const (
	certificate = "apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata:\n  name: web\nspec:\n  dnsNames: [shop.example.com]\n"
	gateway     = "apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata: {name: public, namespace: edge}\n"
	both        = certificate + "---\n" + gateway

	certificateJSON = `{"apiVersion": "cert-manager.io/v1", "kind": "Certificate", "metadata": {"name": "web"}}`
	gatewayJSON     = `{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "Gateway", "metadata": {"name": "public", "namespace": "edge"}}`
)

var wantBoth = []string{"Certificate shop/web", "Gateway edge/public"}

// A repository has the objects that were kept.
type repository struct {
	Entries []Entry
	Notes   []string
}

func read(text string) (r repository, err error) {
	reader := Reader{Stdin: iotest.HalfReader(strings.NewReader(text)), Namespace: "shop"}
	documents, err := reader.Documents(File{Path: Stdin})
	if err != nil {
		return r, err
	}
	entries, err := reader.Entries(documents)
	for _, entry := range entries {
		if r.Notes = append(r.Notes, entry.Notes...); entry.Object != nil {
			r.Entries = append(r.Entries, entry)
		}
	}
	return r, err
}

func mustRead(t *testing.T, text string) repository {
	t.Helper()
	repository, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	return repository
}

func describe(repository repository) (names []string) {
	for _, entry := range repository.Entries {
		names = append(names, Name(entry.Object))
	}
	return names
}

func utf16(t *testing.T, order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, mark).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestFormsOfOneFile(t *testing.T) {
	crlf := strings.ReplaceAll(both, "\n", "\r\n")
	for name, text := range map[string]string{
		"plain":                        both,
		"CRLF":                         crlf,
		"CR":                           strings.ReplaceAll(both, "\n", "\r"),
		"comments on the separators":   "--- # first\n" + certificate + "...\n---\t# second\n" + gateway + "---",
		"JSON with a comment":          certificateJSON + " # web\n---\n" + gatewayJSON,
		"a List whose kind comes last": `{"apiVersion": "cert-manager.io/v1", "items": [{"metadata": {"name": "web"}}, ` + gatewayJSON + `], "kind": "CertificateList"}`,
		"a byte-order mark":            "\ufeff" + both,
		"PowerShell's":                 utf16(t, unicode.LittleEndian, unicode.UseBOM, crlf),
		"big-endian":                   utf16(t, unicode.BigEndian, unicode.UseBOM, both),
		"Gateway v1beta1":              strings.Replace(both, "k8s.io/v1", "k8s.io/v1beta1", 1),
		"newer fields":                 strings.Replace(both, "spec:", "spec:\n  invented: true", 1),
		"a JSON stream":                certificateJSON + "\n" + gatewayJSON,
		"a List":                       `{"apiVersion": "v1", "kind": "List", "items": [` + certificateJSON + "," + gatewayJSON + "]}",
		"a typed list":                 "apiVersion: cert-manager.io/v1\nkind: CertificateList\nitems:\n- metadata: {name: web}\n---\n" + gateway,
		"a rendered chart": "---\n# Source: empty.yaml\n---\n\n---\n" + both +
			"---\napiVersion: networking.istio.io/v1\nkind: Gateway\nmetadata: {name: mesh}\nspec: {listeners: 1}\n" +
			"---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, labels: {a: b, a: c}}\n---\n",
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := read(text)
			if got := describe(objects); err != nil || !slices.Equal(got, wantBoth) {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for want, text := range map[string]string{
		"standard input: document 2, at line 5: it is not valid YAML: line 6: mapping": gateway + "---\na: b\nc: d: e",
		`Certificate "web": spec.dnsNames must be a list`:                              strings.Replace(certificate, "[shop.example.com]", "shop.example.com", 1),
		`it has "kind" twice; put a line of --- between objects`:                       certificate + gateway,
		"document 1, at line 1: it has no kind":                                        `{"kind": "List", "items": [` + gatewayJSON + ", {}]}",
		"it is not a Kubernetes object":                                                "No resources found",
		"reads Certificate as cert-manager.io/v1, not as cert-manager.io/v1alpha2":     strings.Replace(certificate, "/v1", "/v1alpha2", 1),
		`cert-manager.io/v1 has no kind "certificate"`:                                 strings.Replace(certificate, "Cert", "cert", 1),
		"it is a template; render it first":                                            strings.Replace(certificate, "web", "{{ .Release.Name }}", 1),
		"it is not valid JSON":                                                         `{"kind": "List", "items": [` + gatewayJSON,
		"items must be a list":                                                         "apiVersion: v1\nkind: List\nitems: none",
		"it has no kind":                                                               "kind: 1",
		"the Gateway has no metadata.name":                                             strings.Replace(gateway, "name: public, ", "", 1),
		`metadata.namespace is "Edge"`:                                                 strings.Replace(gateway, "edge", "Edge", 1),
		"it is not valid YAML: control characters are not allowed":                     utf16(t, unicode.LittleEndian, unicode.IgnoreBOM, both),
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// asItem indents an object as an item of a YAML List.
func asItem(object, indent string) string {
	return indent + "- " + strings.ReplaceAll(strings.TrimSpace(object), "\n", "\n  "+indent) + "\n"
}

func TestLines(t *testing.T) {
	padding := "apiVersion: example.com/v1\nkind: Padding\ntext: x"
	list := func(indent string, objects ...string) string {
		text := "apiVersion: v1\nitems:\n"
		for _, object := range objects {
			text += asItem(object, indent)
		}
		return text + "kind: List\n"
	}
	for name, tt := range map[string]struct {
		text string
		want []int
	}{
		"documents":              {"---\n# web\n\n" + both, []int{4, 11}},
		"a YAML List":            {list("", certificate, gateway), []int{3, 9}},
		"after a separator":      {"---\n" + list("", certificate, padding, gateway), []int{4, 13}},
		"an indented List":       {list("  ", certificate, padding, gateway), []int{3, 12}},
		"a dash inside a string": {strings.Replace(list("", certificate, padding+"\nmore: 'a b'", gateway), "a b", "a\n- b", 1), []int{1, 1}},
		"an alias between items": {list("", certificate, padding+"\nname: &name public", strings.Replace(gateway, "public", "*name ", 1)), []int{1, 1}},
		"a JSON stream":          {"\n" + certificateJSON + "\n\n" + gatewayJSON, []int{2, 4}},
		"a JSON List":            {"{\"kind\": \"List\",\n\"items\": [\n" + certificateJSON + ",\n\n" + gatewayJSON + "]}", []int{3, 5}},
	} {
		t.Run(name, func(t *testing.T) {
			repository, err := read(tt.text)
			var lines []int
			for _, entry := range repository.Entries {
				lines = append(lines, entry.Source.Line)
			}
			if got := describe(repository); err != nil || !slices.Equal(got, wantBoth) || !slices.Equal(lines, tt.want) {
				t.Errorf("got %v at lines %v, %v; want lines %v", got, lines, err, tt.want)
			}
		})
	}
}

func TestManyDocumentsKeepTheirOrder(t *testing.T) {
	const count = 300
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "---\n%s#%s\n", strings.Replace(gateway, "public", fmt.Sprint("g", i), 1), strings.Repeat("x", 8<<10))
	}
	entries := mustRead(t, text.String()).Entries
	if len(entries) != count {
		t.Fatalf("got %d objects", len(entries))
	}
	for i, entry := range entries {
		if entry.Object.GetName() != fmt.Sprint("g", i) || entry.Source.Line != 5*i+2 {
			t.Fatalf("object %d is %s, at %s", i, Name(entry.Object), entry.Source)
		}
	}
	_, err := read(text.String() + "---\na\n---\nb\n")
	if want := "document 301, at line 1502"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestKinds(t *testing.T) {
	const solver = ", labels: {acme.cert-manager.io/http01-solver: 'true'}"
	object := func(apiVersion, kind, metadata, rest string) string {
		return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s\n", apiVersion, kind, metadata, rest)
	}
	text := object("networking.k8s.io/v1", "Ingress", "web", "") +
		object("networking.k8s.io/v1", "IngressClass", "nginx", "") +
		object("gateway.networking.k8s.io/v1", "HTTPRoute", "solver"+solver, "") +
		object("v1", "Pod", "solver"+solver, "") +
		object("policy.karmada.io/v1alpha1", "OverridePolicy", "local", "") +
		object("work.karmada.io/v1alpha2", "ResourceBinding", "web-secret", "") +
		object("gateway.networking.k8s.io/v1", "HTTPRoute", "app", "") +
		object("v1", "Pod", "app", "spec: {containers: 1}") +
		object("networking.k8s.io/v1beta1", "Ingress", "old", "") +
		object("networking.k8s.io/v1", "Ingress", "plain", "spec: {rules: 1}")
	dump, err := Reader{Stdin: strings.NewReader(text), Namespace: "shop"}.Read(Stdin)
	var got []string
	for _, object := range dump {
		got = append(got, Name(object))
	}
	want := []string{
		"Ingress shop/web", "IngressClass nginx", "HTTPRoute shop/solver", "Pod shop/solver",
		"OverridePolicy shop/local", "ResourceBinding shop/web-secret",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("a dump: got %v, %v", got, err)
	}
	repository := mustRead(t, text)
	if got := describe(repository); !slices.Equal(got, []string{want[0], want[1], want[4]}) {
		t.Errorf("a repository: got %v", got)
	}
	wantNotes := []string{
		"standard input:42: skipped: certfence reads Ingress as networking.k8s.io/v1, not as networking.k8s.io/v1beta1",
		`standard input:47: skipped: Ingress "plain": spec.rules must be a list`,
	}
	if !slices.Equal(repository.Notes, wantNotes) {
		t.Errorf("got notes %q", repository.Notes)
	}
}

func TestSecretDataIsDropped(t *testing.T) {
	repository := mustRead(t, "apiVersion: v1\nkind: Secret\nmetadata: {name: web}\ndata: {tls.key: 'ENC[not base64]'}\nsops: {}\n")
	if len(repository.Entries) != 1 || repository.Entries[0].Object.(*corev1.Secret).Data != nil || len(repository.Notes) > 0 {
		t.Errorf("got %v", repository)
	}
}
