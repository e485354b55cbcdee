package preflight_test

import (
	"cmp"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
	"github.com/certfence/certfence/policy/resolver"
	"github.com/certfence/certfence/test/dnstest"
)

const (
	atStaging = "server: https://acme-staging-v02.api.letsencrypt.org/directory"
	atGoogle  = "server: https://dv.acme-v02.api.pki.goog/directory"
	atOwnCA   = "server: https://ca.example.net/directory"

	passes = "Pass/NotForbidden"

	// awsZones has example.com and example.net at Route 53.
	awsZones = `
com. SOA ns.invalid. admin.invalid. 1 60 60 60 60
net. SOA ns.invalid. admin.invalid. 1 60 60 60 60
example.com. SOA ns.invalid. admin.invalid. 1 60 60 60 60
example.com. NS ns-1.awsdns-01.org.
example.net. SOA ns.invalid. admin.invalid. 1 60 60 60 60
example.net. NS ns-2.awsdns-02.co.uk.
`
)

// An order is a Certificate for shop.example.com, from Let's Encrypt through
// Route 53, evaluated over DNS on the wire. Its YAML fields change that.
type order struct {
	spec, meta, status string // the Certificate's
	stage              certmanager.Stage
	acme, dns01        string // the issuer's
	authority          string // the policy's entry for the issuer's CA
	// zone is added to awsZones. zone2 is the same for a second resolver.
	zone, zone2, faults string

	want    string // Verdict/Reason
	message string // checked if set
}

func runOrders(t *testing.T, orders map[string]order) {
	t.Helper()
	for title, o := range orders {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			got, _ := o.evaluate(t)
			if string(got.Verdict)+"/"+string(got.Reason) != o.want || (o.message != "" && got.Message != o.message) {
				t.Errorf("\n got %s/%s\nwant %s: %s", got.Verdict, got.Finding, o.want, o.message)
			}
		})
	}
}

func (o order) evaluate(t *testing.T) (_ finding.Outcome, queries int) {
	t.Helper()
	cert, issuer, p := new(cmapi.Certificate), new(cmapi.ClusterIssuer), policy.Default()
	overlay(t, cert, "metadata: {namespace: shop, name: web}",
		"spec: {secretName: web, dnsNames: [shop.example.com], issuerRef: {kind: ClusterIssuer, name: acme}}",
		"spec: {"+o.spec+"}", "metadata: {"+o.meta+"}", "status: {"+o.status+"}")
	overlay(t, issuer, "metadata: {name: acme}",
		"spec: {acme: {server: https://acme-v02.api.letsencrypt.org/directory}}",
		"spec: {acme: {solvers: [{dns01: {"+cmp.Or(o.dns01, "route53: {}")+"}}, "+
			"{http01: {ingress: {}}, selector: {dnsNames: [192.0.2.10]}}]}}",
		"spec: {acme: {"+o.acme+"}}")
	p.Preflight.Edge.Addresses = policy.Ranges{"192.0.2.10"}
	if o.authority != "" {
		overlay(t, &p.Preflight, "authorities: [{directory: "+issuer.Spec.ACME.Server+", "+o.authority+"}]")
	}
	server := serveZone(t, o.zone, o.faults)
	p.Preflight.Resolvers = []string{server.Addr()}
	if o.zone2 != "" {
		p.Preflight.Resolvers = append(p.Preflight.Resolvers, serveZone(t, o.zone2, "").Addr())
	}

	dns := resolver.New(resolver.Options{Timeout: time.Minute})
	defer dns.Close()
	ask := func(resolvers []string, count int, evaluate func(int, []preflight.View) bool) {
		if _, final := dns.Ask(t.Context(), resolvers, count, evaluate); !final {
			t.Error("the result is not final")
		}
	}
	now := time.Date(2026, time.December, 1, 0, 0, 0, 0, time.UTC)
	in := certmanager.AttemptInput{Certificate: cert, Stage: o.stage, Role: policy.Standalone, Policy: p, Now: now}
	store := new(cluster.Store)
	store.Add(issuer)
	return preflight.Run(certmanager.NewAttempt(in, store.View()), ask).Outcome, server.Queries()
}

func overlay[T any](t *testing.T, target *T, documents ...string) {
	t.Helper()
	for _, document := range documents {
		if err := yaml.UnmarshalStrict([]byte(document), target); err != nil {
			t.Fatalf("%s: %v", document, err)
		}
	}
}

func serveZone(t *testing.T, zone, faults string) *dnstest.Server {
	t.Helper()
	server, err := dnstest.Start(awsZones + zone)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	if err := server.SetFaults(faults); err != nil {
		t.Fatal(err)
	}
	return server
}
