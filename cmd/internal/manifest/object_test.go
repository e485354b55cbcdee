package manifest

import (
	"maps"
	"slices"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
)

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
