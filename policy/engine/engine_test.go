package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/resolver"
	"github.com/certfence/certfence/test/apitest"
	"github.com/certfence/certfence/test/dnstest"
)

func TestEvaluate(t *testing.T) {
	server, err := dnstest.Start("here.example.com. A 192.0.2.10\nthere.example.com. A 198.51.100.7")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	resolvConf := filepath.Join(t.TempDir(), "resolv.conf")
	if err := os.WriteFile(resolvConf, []byte("nameserver "+server.Addr()), 0o600); err != nil {
		t.Fatal(err)
	}
	dns := resolver.New(resolver.Options{ResolvConf: resolvConf})
	defer dns.Close()

	var store cluster.Store
	const issuer = `{metadata: {name: %[1]s}, spec: {acme: {server: "https://ca.example.net/dir", solvers: [{http01: {gatewayHTTPRoute: {parentRefs: [{name: %[1]s}]}}}]}}}`
	store.Add(
		apitest.Decode[cmapi.ClusterIssuer](issuer, "good"), apitest.Decode[cmapi.ClusterIssuer](issuer, "bad"),
		apitest.Decode[cmapi.ClusterIssuer](`{metadata: {name: own}, spec: {acme: {server: "https://other.example.net/dir"}}}`),
		apitest.Decode[gwapi.Gateway](`{metadata: {namespace: shop, name: good}, spec: {listeners: [{protocol: HTTP}]}, status: {addresses: [{value: 192.0.2.10}]}}`))

	const (
		edge    = `edge: {addresses: [192.0.2.10]}, authorities: [{directory: "https://ca.example.net/dir"}]`
		full    = `preflight: {resolvers: [DNS], ` + edge + "}\n"
		serving = `{revision: 1, notAfter: "2099-01-01T00:00:00Z"}`
	)
	for what, test := range map[string]struct {
		policy, issuer, name, status string
		// want is the action, the topology's reason and the preflight's.
		want, mentions string
	}{
		"both pass":                       {full, "good", "here", "", "allow Attachable AtEdge", ""},
		"a rejection outranks a hold":     {full, "bad", "there", "", "reject GatewayNotFound PointsElsewhere", ""},
		"a hold outranks a redirect":      {full + `topology: {action: redirect, redirect: {gateway: {name: good}}}`, "bad", "there", "", "hold GatewayNotFound PointsElsewhere", ""},
		"the new issuer is preflighted":   {full + `topology: {action: redirect, redirect: {issuer: {kind: ClusterIssuer, name: own}}}`, "bad", "there", "", "redirect GatewayNotFound PreAuthorized", ""},
		"a pause keeps the verdicts":      {full + `paused: true`, "bad", "there", "", "allow GatewayNotFound PointsElsewhere", ""},
		"a disabled check is left out":    {full + `topology: {mode: disabled}`, "bad", "here", "", "allow AtEdge", ""},
		"an exempt name":                  {full + `exemptions: [{hostnames: [there.example.com]}]`, "good", "there", "", "allow Attachable PointsElsewhere", ""},
		"a renewal":                       {full, "good", "there", serving, "allow Attachable PointsElsewhere", ""},
		"a temporary certificate is none": {full, "good", "there", `{notAfter: "2099-01-01T00:00:00Z"}`, "hold Attachable PointsElsewhere", ""},
		"the system's resolvers":          {`preflight: {mode: enforce, ` + edge + `}`, "good", "there", "", "allow Attachable PointsElsewhere", "preflight.resolvers"},
		"a Gateway's address passes":      {`preflight: {resolvers: [DNS]}`, "good", "here", "", "allow Attachable AtEdge", ""},
		"a Gateway's address never fails": {`preflight: {resolvers: [DNS]}`, "good", "there", "", "allow Attachable EdgeUnknown", ""},
	} {
		t.Run(what, func(t *testing.T) {
			document, err := policy.Parse(strings.ReplaceAll(test.policy, "DNS", `"`+server.Addr()+`"`))
			if err != nil {
				t.Fatal(err)
			}
			cert := apitest.Decode[cmapi.Certificate](`
metadata: {namespace: shop, name: web, managedFields: [{manager: cert-manager-gateway-shim}]}
spec: {dnsNames: [%s.example.com], issuerRef: {kind: ClusterIssuer, name: %s}}
status: %s`, test.name, test.issuer, test.status)
			if test.status != "" {
				cert.Annotations = map[string]string{cmapi.IssueTemporaryCertificateAnnotation: "true"}
			}
			result := engine.Engine{Role: policy.Standalone, Policy: policy.Merge(document), Resolver: dns, Now: time.Now()}.Enforcing().Evaluate(t.Context(), engine.Subject{Certificate: cert}, store.View()).Result()
			got := string(result.Action)
			for _, decision := range []*engine.Decision{result.Topology, result.Preflight} {
				if decision != nil {
					got += " " + string(decision.Reason)
				}
			}
			if got != test.want || !strings.Contains(result.Preflight.AllowedBecause, test.mentions) {
				t.Errorf("got %s (%s), want %s", got, result.Preflight.AllowedBecause, test.want)
			}
		})
	}
}
