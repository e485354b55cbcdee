package resolver

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/certfence/certfence/policy"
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

// numbered gives count names from a format with one %d.
func numbered(format string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf(format, i)
	}
	return names
}

// expect checks that every name of the result has the reason.
func expect(t testing.TB, got Result, want finding.Reason) {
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
