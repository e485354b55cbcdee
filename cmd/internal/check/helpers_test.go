package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/test/dnstest"
)

// The parts of a healthy cluster, for tests to vary.
const (
	solverRef = "{name: public, namespace: edge}"
	route     = "http01: {gatewayHTTPRoute: {parentRefs: [" + solverRef + "]}}"
	issuer    = `---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata: {name: acme}
spec:
  acme:
    server: "https://acme-v02.api.letsencrypt.org/directory"
    privateKeySecretRef: {name: account}
    solvers: [{` + route + `}]
`
	solverGateway = `---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: public, namespace: edge}
spec:
  gatewayClassName: envoy
  listeners: [{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}]
`
	tenantGateway = `---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: gw, namespace: shop, annotations: {cert-manager.io/cluster-issuer: acme}}
spec:
  gatewayClassName: envoy
  listeners: [{name: https, protocol: HTTPS, port: 443, hostname: "shop.example.com", tls: {certificateRefs: [{name: web}]}}]
`
	certificate = `---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: web, namespace: shop}
spec: {secretName: web, dnsNames: ["shop.example.com"], issuerRef: {kind: ClusterIssuer, name: acme}}
`
)

// edit replaces the first of each old text, which must be there, with the new one that follows it.
func edit(text string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			panic("there is no " + pairs[i] + " to replace")
		}
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

// run runs the command with a resolver that has shop.example.com at the edge, and gives its output and whether it failed.
func run(t *testing.T, stdin string, args ...string) (output string, failed bool) {
	t.Helper()
	dns, err := dnstest.Start("shop.example.com. A 192.0.2.10")
	if err != nil {
		t.Fatal(err)
	}
	defer dns.Close()
	var out strings.Builder
	cmd := Command()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetArgs(append(args, "--resolver", dns.Addr(), "--edge-address", "192.0.2.10"))
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	err = cmd.ExecuteContext(t.Context())
	if err != nil && !errors.Is(err, cli.ErrFaults) {
		t.Fatal(err)
	}
	return out.String(), err != nil
}

func evaluated(t *testing.T, stdin string, args ...string) (r report) {
	t.Helper()
	output, _ := run(t, stdin, append(args, "-f", "-", "-o", "json")...)
	if err := json.Unmarshal([]byte(output), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// summary gives each result's reasons, whether enforce would act, and members, as in "GatewayNotFound blocked [west]".
func summary(r report) string {
	var lines []string
	for _, result := range r.Results {
		var words []string
		for _, decision := range []*engine.Decision{result.Topology, result.Preflight} {
			if decision != nil {
				words = append(words, string(decision.Reason))
			}
		}
		if result.Action != policy.Allow {
			words = append(words, "blocked")
		}
		if len(result.Members) > 0 {
			words = append(words, fmt.Sprint(result.Members))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "; ")
}

// inFolder writes files in a new working directory.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}
