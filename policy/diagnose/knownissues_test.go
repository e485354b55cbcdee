package diagnose

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
)

var update = flag.Bool("update", false, "rewrite the table in docs/reasons.md")

// Each row is named by a part of the fault that its world has, or by "not" and one that it lacks.
func TestKnownIssues(t *testing.T) {
	renewal := func(r cmapi.CertificateRenewal) change { return func(w *world) { w.cert.Spec.Renewal = &r } }
	errored := func(reason string) change {
		return challengeEnded(cmacme.Errored, "unexpected non-ACME API error: "+reason)
	}
	var (
		crashes    = crashing("Error")
		looping    = revised(5000, 200*day)
		cloudflare = unpresentedFor(`DELETE "/zones//dns_records/0123"`)
		redirected = saying(get + `"https://shop.example.com/x": remote error: tls: unrecognized name`)
		byTraefik  = throughIngress("traefik", "Exact", nil)
		resolver   = "--certificatesResolvers.le.acme.httpChallenge.entryPoint=web"
	)
	rows := map[string][]change{
		"renewal.policy: Disabled":     {renewal(cmapi.CertificateRenewal{Policy: "Disabled"}), certManager("1.21.0"), crashes},
		"not renewal.policy: Disabled": {renewal(cmapi.CertificateRenewal{Policy: "Disabled"}), certManager("1.21.1"), crashes},
		"windowDuration": {
			renewal(cmapi.CertificateRenewal{Windows: []cmapi.CertificateRenewalWindows{{WindowDuration: &metav1.Duration{}}}}),
			certManager("1.21.1"), crashes,
		},
		"Azure DNS": {
			byDNS01(), func(w *world) { w.challenge.Spec.Solver.DNS01.AzureDNS = &cmacme.ACMEIssuerDNS01ProviderAzureDNS{} },
			certManager("1.15.1"), crashes,
		},
		"--namespace":               {certManager("1.21.3", "--namespace=other")},
		"--controllers":             {certManager("1.21.3", "--controllers=ingress-shim")},
		"not --controllers":         {certManager("1.21.3", "--controllers=*,-gateway-shim")},
		"after an error from Vault": {byVault, requestSays("Ready", "False", "Failed to initialise vault client"), certManager("1.15.0")},
		"AWS STS":                   {unpresentedFor("operation error STS: AssumeRole, Missing Region"), certManager("1.15.1")},
		"wrong namespace":           {unpresentedFor(`secret "token" not found`), certManager("1.16.0")},
		"not wrong namespace":       {unpresentedFor(`secret "token" not found`)},
		"Cloudflare":                {cloudflare, certManager("1.17.0")},
		"at Cloudflare":             {cloudflare},
		"not Cloudflare":            {cloudflare, certManager("1.16.4")},
		"slow to validate":          {errored("context deadline exceeded"), certManager("1.18.0")},
		"passing network error":     {errored("context deadline exceeded"), certManager("1.18.1")},
		"Route 53":                  {unpresentedFor("Tried to delete resource record set but it was not found"), certManager("1.17.2")},
		"very many names":           {requestFailed("provided PEM data was larger than the maximum 6500B"), certManager("1.18.2")},
		"another key":               {looping, issuingFor("InvalidKeyPair"), certManager("1.19.2")},
		"an expired certificate":    {looping, func(w *world) { w.cert.Status.NotAfter = ago(day) }, certManager("1.20.2")},
		"Gateway twice":             {unpresentedFor("includes 2 or more references to the same parent"), certManager("1.20.0")},
		"Challenges on OpenShift":   {func(w *world) { w.challenge = nil }, certManager("1.20.0")},
		"Secret arrives":            {issuerSays(`secrets "token" not found`), certManager("1.21.0")},
		"ingress-nginx":             {unpresentedFor("path /x cannot be used with pathType Exact")},
		"OpenShift makes no Route":  {throughIngress("openshift-default", "Exact", nil)},
		"Cilium ranks":              {throughIngress("cilium", "ImplementationSpecific", nil)},
		"not Cilium":                {throughIngress("cilium", "Exact", nil)},
		"Cilium redirects":          {throughIngress("cilium", "Exact", nil), redirected},
		"httpChallenge":             {byTraefik, running("traefik", resolver)},
		"not httpChallenge":         {byTraefik, running("traefik", resolver, "--entryPoints.web.allowACMEByPass=true")},
		"not Traefik":               {throughIngress("nginx", "Exact", nil), running("traefik", resolver)},
		"asDefault":                 {byTraefik, running("traefik", "--entryPoints.websecure.asDefault=true")},
		"Traefik redirects":         {byTraefik, running("traefik", "--entryPoints.web.http.redirections.entryPoint.to=:443")},
		"httpsRedirect":             {gatewayOfClass("istio"), redirected},
		"mutual TLS":                {gatewayOfClass("istio"), saying(selfCheck + "wrong status code '503'")},
		"edited in place":           {throughIngress("alb", "Exact", map[string]string{"alb.ingress.kubernetes.io/backend-protocol": "HTTPS"})},
		"webhook's CA": {
			requestSays("Ready", "False", `failed calling webhook "webhook.cert-manager.io": x509: certificate has expired`), certManager("1.15.2"),
		},
		"another HTTPRoute": {func(w *world) {
			for _, name := range []string{"a", "b", "c"} {
				with(controlledBy(w.challenge, &gwapi.HTTPRoute{ObjectMeta: object(name)}))(w)
			}
		}},
		"IPv6": {certManager("1.19.2"), func(w *world) {
			w.challenge.Spec.DNSName, w.order.Spec.DNSNames, w.cert.Spec.DNSNames = "2001:db8::1", nil, nil
			w.issuer.Spec.ACME.Server, w.edge = "https://ca.example.net/directory", "2001:db8::1"
		}},
		"renewBeforePercentage wrong": {looping, certManager("1.20.2"), func(w *world) {
			w.cert.Spec.Duration, w.cert.Spec.RenewBeforePercentage = &metav1.Duration{Duration: 87600 * time.Hour}, new(int32(50))
		}},
		"wildcard HTTP listener": {gatewayOfClass("cilium"), func(w *world) {
			w.gateway.Spec.Listeners[0].Hostname = new(gwapi.Hostname("*.example.com"))
			w.gateway.Spec.Listeners = append(w.gateway.Spec.Listeners,
				gwapi.Listener{Name: "https", Protocol: "HTTPS", Port: 443, Hostname: new(gwapi.Hostname("shop.example.com"))})
		}},
	}
	all := ""
	for name, changes := range rows {
		fault, lacks := strings.CutPrefix(name, "not ")
		got := newWorld(changes...).cause(t).Describe()
		if all += got; strings.Contains(got, fault) == lacks {
			t.Errorf("%s: got %q", name, got)
		}
	}
	for _, k := range slices.Concat(knownCrashes, knownIssues) {
		if !strings.Contains(all, strings.TrimPrefix(k.fault, "cert-manager")) {
			t.Errorf("no row has the issue %q", k.fault)
		}
	}
}

func TestTheDocsHaveTheKnownIssues(t *testing.T) {
	const path, header = "../../docs/reasons.md", "| Releases | Fault | Cure | Source |\n|---|---|---|---|\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want, _, _ := strings.Cut(string(page), header)
	want += header
	for _, k := range slices.Concat(knownCrashes, knownIssues) {
		releases := "any"
		switch {
		case k.from != "" && k.fixed == nil:
			releases = "from " + k.from
		case k.fixed != nil:
			releases = strings.TrimPrefix(k.from+" until the fix", " ")
		}
		cure := strings.TrimPrefix(k.describe(&certmanager.Controller{}), k.fault+"; ")
		label := strings.NewReplacer(releaseNotes, "notes of ", flagReference, "flags", github, "", "/issues/", "#", "/pull/", "#").Replace(k.source)
		want += fmt.Sprintf("| %s | %s | %s | [%s](%s) |\n", releases, k.fault, cure, label, k.source)
	}
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, string(page)); diff != "" {
		t.Errorf("run \"go test ./policy/diagnose -update\" (-want +got):\n%s", diff)
	}
}
