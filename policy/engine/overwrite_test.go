package engine_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/test/apitest"
)

func TestACopyIsNotOverwritten(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	_, ca, _ := ed25519.GenerateKey(nil)
	public, own, _ := ed25519.GenerateKey(nil)
	// leaf is a certificate of 90 days.
	leaf := func(signer ed25519.PrivateKey, daysLeft int, names ...string) []byte {
		template := &x509.Certificate{NotBefore: now.AddDate(0, 0, daysLeft-90), NotAfter: now.AddDate(0, 0, daysLeft), DNSNames: names}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, signer)
		if err != nil {
			t.Fatal(err)
		}
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	}
	const (
		name      = "shop.example.com"
		byKarmada = `annotations: {` + fromKarmada + `}`
		byKyverno = `labels: {generate.kyverno.io/policy-name: p}`
		managedBy = `, managedFields: [{fieldsV1: {"f:data": {"f:tls.crt": {}}}, manager: `
	)
	fresh, healthy, ending := leaf(ca, 90, name), leaf(ca, 16, name), leaf(ca, 14, name)
	recordOf := func(certificate []byte, version string) string {
		secret := &corev1.Secret{Data: map[string][]byte{corev1.TLSCertKey: certificate}}
		secret.ResourceVersion = version
		return stored.ReplacedCopy(secret)
	}

	for what, test := range map[string]struct {
		metadata, policy, recorded string
		old, next                  []byte
		want                       policy.Action
		replaces                   bool
		says                       string
	}{
		"Karmada's":               {metadata: byKarmada, old: healthy, next: fresh, want: policy.Reject, says: "Karmada delivers Secret shop/web"},
		"Kyverno's":               {metadata: byKyverno + managedBy + "kyverno}]", old: healthy, next: fresh, want: policy.Reject, says: "Kyverno delivers"},
		"a mark that is left":     {metadata: byKyverno + managedBy + "cert-manager-certificates-issuing}]", old: healthy, next: fresh, want: policy.Allow},
		"unknown managers":        {metadata: byKyverno, old: healthy, next: fresh, want: policy.Allow},
		"seeded from a backup":    {metadata: `labels: {}` + managedBy + "velero}]", old: healthy, next: fresh, want: policy.Allow},
		"audited":                 {metadata: byKarmada, policy: `topology: {mode: audit}`, old: healthy, next: fresh, want: policy.Allow, says: "Karmada delivers"},
		"paused":                  {metadata: byKarmada, policy: `paused: true`, old: healthy, next: fresh, want: policy.Allow},
		"exempt":                  {metadata: byKarmada, policy: `exemptions: [{hostnames: [` + name + `]}]`, old: healthy, next: fresh, want: policy.Allow, says: engine.Exempt},
		"another name is exempt":  {metadata: byKarmada, policy: `exemptions: [{hostnames: [api.example.com]}]`, old: healthy, next: fresh, want: policy.Reject},
		"whatever the action":     {metadata: byKarmada, policy: `topology: {action: hold, shims: [ingress]}`, old: healthy, next: fresh, want: policy.Reject},
		"unreadable":              {metadata: byKarmada, old: []byte("placeholder"), next: leaf(own, 90), want: policy.Allow, replaces: true, says: "the copy is unreadable"},
		"expired":                 {metadata: byKarmada, old: leaf(ca, -1, name), next: leaf(own, 90), want: policy.Allow, replaces: true, says: "the copy has expired"},
		"ending":                  {metadata: byKarmada, old: ending, next: fresh, want: policy.Allow, replaces: true, says: "about to expire, so it is replaced once"},
		"ending, and audited":     {metadata: byKarmada, policy: `topology: {mode: audit}`, old: ending, next: fresh, want: policy.Allow},
		"by a wildcard":           {metadata: byKarmada, old: ending, next: leaf(ca, 90, "*.example.com"), want: policy.Allow, replaces: true},
		"by a self-signed one":    {metadata: byKarmada, old: ending, next: leaf(own, 90, name), want: policy.Reject},
		"by one that ends sooner": {metadata: byKarmada, old: ending, next: leaf(ca, 13, name), want: policy.Reject},
		"by one of its names":     {metadata: byKarmada, old: leaf(ca, 14, "*.example.com"), next: fresh, want: policy.Reject},
		"by an unreadable one":    {metadata: byKarmada, old: ending, want: policy.Reject},
		"it was put back":         {metadata: byKarmada, recorded: recordOf(ending, "5"), old: ending, next: fresh, want: policy.Reject, says: "but Karmada put it back"},
		"the one write failed":    {metadata: byKarmada, recorded: recordOf(ending, "7"), old: ending, next: fresh, want: policy.Allow, replaces: true},
		"a later copy":            {metadata: byKarmada, recorded: recordOf(healthy, "5"), old: ending, next: fresh, want: policy.Allow, replaces: true},
	} {
		t.Run(what, func(t *testing.T) {
			secret := apitest.Decode[corev1.Secret](`metadata: {namespace: shop, name: web, resourceVersion: "7", %s}`, test.metadata)
			secret.Data = map[string][]byte{corev1.TLSCertKey: test.old}
			cert := apitest.Decode[cmapi.Certificate](
				`{metadata: {namespace: shop, name: web, annotations: {certfence.io/replaced-copy: %q}}, spec: {secretName: web, dnsNames: [%s]}}`, test.recorded, name)
			document, err := policy.Parse(test.policy)
			if err != nil {
				t.Fatal(err)
			}
			enforce, _ := policy.Parse(`topology: {mode: enforce}`)
			e := engine.Engine{Role: policy.Member, Policy: policy.Merge(enforce, document), Now: now}
			got, replaces := e.EvaluateOverwrite(engine.Overwrite{Certificate: cert, Secret: secret, New: test.next})
			if words := got.Message + got.AllowedBecause + got.HeldBecause; got.Does != test.want || replaces != test.replaces || !strings.Contains(words, test.says) {
				t.Errorf("got %s, replaces %t: %s", got.Does, replaces, words)
			}
		})
	}
}
