package resolver

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
	"github.com/certfence/certfence/test/dnstest"
)

const (
	app       = "app.example.com"
	atEdge    = "app.example.com. A 192.0.2.10\n"
	elsewhere = "app.example.com. A 198.51.100.7\n"
)

func serve(t testing.TB, zone, faults string) *dnstest.Server {
	t.Helper()
	server, err := dnstest.Start(zone)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	must(t, server.SetFaults(faults))
	return server
}

// start makes a Resolver that cannot reach the machine's own.
func start(t testing.TB, options Options) *Resolver {
	t.Helper()
	if options.ResolvConf == "" {
		options.ResolvConf = filepath.Join(t.TempDir(), "absent")
	}
	r := New(options)
	t.Cleanup(r.Close)
	return r
}

func through(servers ...*dnstest.Server) policy.Preflight {
	config := policy.Preflight{Edge: policy.Edge{Addresses: policy.Ranges{"192.0.2.8/29"}}}
	for _, server := range servers {
		config.Resolvers = append(config.Resolvers, server.Addr())
	}
	return config
}

func orderOf(names ...string) preflight.Order {
	order := preflight.Order{Directory: "https://acme-v02.api.letsencrypt.org/directory"}
	for _, name := range names {
		order.Names = append(order.Names, preflight.Name{Value: name, Method: preflight.HTTP01})
	}
	return order
}

type result struct {
	finding.Outcome
	TTL   time.Duration
	Final bool
}

// runPreflight runs the preflight as the engine does, on a Certificate and an issuer that make the order.
func runPreflight(ctx context.Context, r *Resolver, order preflight.Order, config policy.Preflight) (got result) {
	issuer := &cmapi.ClusterIssuer{ObjectMeta: metav1.ObjectMeta{Name: "acme"}}
	issuer.Spec.ACME = &cmacme.ACMEIssuer{
		Server: order.Directory, Solvers: []cmacme.ACMEChallengeSolver{{HTTP01: &cmacme.ACMEChallengeSolverHTTP01{}}},
	}
	cert := &cmapi.Certificate{}
	cert.Spec.IssuerRef = cmmeta.IssuerReference{Kind: cmapi.ClusterIssuerKind, Name: issuer.Name}
	for _, name := range order.Names {
		cert.Spec.DNSNames = append(cert.Spec.DNSNames, name.Value)
	}
	largeOrders := policy.Authority{Directory: order.Directory, Limits: policy.Limits{NamesPerOrder: len(order.Names)}}
	config.Authorities = append([]policy.Authority{largeOrders}, config.Authorities...)

	var store cluster.Store
	store.Add(issuer)
	a := certmanager.NewAttempt(certmanager.AttemptInput{Certificate: cert, Policy: &policy.Policy{Preflight: config}}, store.View())
	got.Outcome = preflight.Run(a, func(resolvers []string, count int, evaluate func(int, []preflight.View) bool) {
		got.TTL, got.Final = r.Ask(ctx, resolvers, count, evaluate)
	}).Outcome
	return got
}

// numbered returns count names from a format with one %d.
func numbered(format string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf(format, i)
	}
	return names
}

// expect checks that every name of the result has the reason.
func expect(t testing.TB, got result, want finding.Reason) {
	t.Helper()
	if got.Reason != want {
		t.Fatalf("got %s, want %s", got.Finding, want)
	}
	for _, name := range got.Names {
		if name.Reason != want {
			t.Fatalf("%s: got %s, want %s", name.Name, name.Finding, want)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
