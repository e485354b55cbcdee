package manifest

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	certificate = "apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata:\n  name: web\nspec:\n  dnsNames: [shop.example.com]\n"
	gateway     = "apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata: {name: public, namespace: edge}\n"
	both        = certificate + "---\n" + gateway

	certificateJSON = `{"apiVersion": "cert-manager.io/v1", "kind": "Certificate", "metadata": {"name": "web"}}`
	gatewayJSON     = `{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "Gateway", "metadata": {"name": "public", "namespace": "edge"}}`
)

var wantBoth = []string{"Certificate shop/web", "Gateway edge/public"}

func read(text string) ([]client.Object, error) {
	return Reader{Stdin: strings.NewReader(text), Namespace: "shop", Strict: true}.Read(Stdin)
}

func describe(objects []client.Object) (names []string) {
	for _, object := range objects {
		names = append(names, reflect.TypeOf(object).Elem().Name()+" "+client.ObjectKeyFromObject(object).String())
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
		"plain":             both,
		"CRLF":              crlf,
		"a byte-order mark": "\ufeff" + both,
		"PowerShell's":      utf16(t, unicode.LittleEndian, unicode.UseBOM, crlf),
		"big-endian":        utf16(t, unicode.BigEndian, unicode.UseBOM, both),
		"Gateway v1beta1":   strings.Replace(both, "k8s.io/v1", "k8s.io/v1beta1", 1),
		"newer fields":      strings.Replace(both, "spec:", "spec:\n  invented: true", 1),
		"a JSON stream":     certificateJSON + "\n" + gatewayJSON,
		"a List":            `{"apiVersion": "v1", "kind": "List", "items": [` + certificateJSON + "," + gatewayJSON + "]}",
		"a typed list":      "apiVersion: cert-manager.io/v1\nkind: CertificateList\nitems:\n- metadata: {name: web}\n---\n" + gateway,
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
		"no Kubernetes objects in standard input":                                    "# nothing\n",
		"standard input: document 2, which starts at line 5: error converting YAML":  gateway + "---\n\tkind: x",
		`Certificate "web": spec.dnsNames must be a list, but is of type string`:     strings.Replace(certificate, "[shop.example.com]", "shop.example.com", 1),
		`it has "kind" twice; put a line of --- between objects`:                     certificate + gateway,
		"item 2: it has no kind":                                                     `{"kind": "List", "items": [` + gatewayJSON + ", {}]}",
		"it is not a Kubernetes object":                                              "No resources found",
		"reads a Certificate as cert-manager.io/v1, not as cert-manager.io/v1alpha2": strings.Replace(certificate, "/v1", "/v1alpha2", 1),
		`cert-manager.io/v1 has no kind "certificate"`:                               strings.Replace(certificate, "Cert", "cert", 1),
		"its lines end in CR alone":                                                  strings.ReplaceAll(both, "\n", "\r"),
		"the Gateway has no metadata.name":                                           strings.Replace(gateway, "name: public, ", "", 1),
		`metadata.namespace is "Edge"`:                                               strings.Replace(gateway, "edge", "Edge", 1),
		"it is not text; save it as UTF-8, or as UTF-16 with a byte-order mark":      utf16(t, unicode.LittleEndian, unicode.IgnoreBOM, both),
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestFolder(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a/web.YAML": certificate, "b.json": gatewayJSON,
		"README.md": "# Shop", "values.yaml": "replicas: 2", "Chart.yaml": "apiVersion: v2", ".git/old.yaml": certificate,
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	objects, err := Reader{Namespace: "shop"}.Read(dir)
	if got := describe(objects); err != nil || !slices.Equal(got, wantBoth) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := (Reader{}).Read(filepath.Join(dir, "values.yaml")); err == nil {
		t.Error("a file that was named must be a manifest")
	}
}

func TestSecretDataIsDropped(t *testing.T) {
	objects, err := read("apiVersion: v1\nkind: Secret\nmetadata: {name: web}\ndata: {tls.key: 'ENC[not base64]'}\n")
	if err != nil || len(objects) != 1 || objects[0].(*corev1.Secret).Data != nil {
		t.Errorf("got %v, %v", objects, err)
	}
}

func TestSizeLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sparse.yaml")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, maxFileMiB<<20+1); err != nil {
		t.Fatal(err)
	}
	if _, err := (Reader{}).Read(path); err == nil || !strings.Contains(err.Error(), "sparse.yaml: it is larger than the limit of 512 MiB") {
		t.Errorf("a file: got %v", err)
	}
	if _, err := (Reader{Stdin: strings.NewReader(strings.Repeat("#", 1<<20+1))}).Text(Stdin, 1); err == nil {
		t.Error("a stream past the limit was cut short in silence")
	}
}
