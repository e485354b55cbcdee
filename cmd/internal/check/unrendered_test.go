package check

import (
	"strings"
	"testing"

	"github.com/certfence/certfence/policy"
)

func TestUnrendered(t *testing.T) {
	const dns01 = "dns01: {route53: {}}"
	const namespace = "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: shop, labels: {tier: '${TIER}'}}\n"
	named := func(name string) string { return edit(tenantGateway, "shop.example.com", name) }
	solvers := func(list string) string { return edit(issuer, "{"+route+"}", list) }
	parent := func(ref string) string { return edit(issuer, solverRef, ref) }
	listening := func(fields string) string { return edit(solverGateway, "port: 80", "port: 80, "+fields) }
	allowing := func(from string) string { return edit(solverGateway, "from: All", from) }
	variable, tenants := named("shop.${DOMAIN}"), "from: Selector, selector: {matchLabels: {tier: tenant}}"

	for name, tt := range map[string]struct{ files, want string }{
		"a variable in the name":    {issuer + solverGateway + variable, "Attachable Unrendered"},
		"a template in the name":    {issuer + solverGateway + named("{{ .Values.host }}"), "Attachable Unrendered"},
		"a name for sed to fill in": {issuer + solverGateway + named("shop.<DOMAIN_NAME>"), "Attachable Unrendered"},
		"markup is no placeholder":  {issuer + solverGateway + named("<b>shop</b>.example.com"), "Attachable InvalidName blocked"},
		"envsubst's short form":     {issuer + solverGateway + named("$HOST"), "Attachable Unrendered"},
		"the names of objects": {
			issuer + solverGateway + edit(tenantGateway, "gw", "'${APP}'", "name: web", "name: '${APP}-tls'"), "Attachable AtEdge",
		},
		"a missing Gateway is missing for any name": {issuer + variable, "GatewayNotFound Unrendered blocked"},
		"a wildcard needs DNS-01 in any domain":     {issuer + named("*.${DOMAIN}"), "WildcardNeedsDNS01 WildcardNeedsDNS01 blocked"},
		"another name still fails": {
			issuer + solverGateway + edit(certificate, `"shop.example.com"`, `"a.${DOMAIN}", gone.example.com`), "Attachable NoSuchName blocked",
		},
		"a common name": {
			issuer + solverGateway + edit(certificate, "dnsNames", "commonName: 'shop.${DOMAIN}', dnsNames"), "Attachable Unrendered",
		},
		"an address": {
			issuer + solverGateway + edit(certificate, "dnsNames", "ipAddresses: ['${IP}'], dnsNames"), "Attachable Unrendered",
		},
		"an issuer that is not ACME": {
			"---\napiVersion: cert-manager.io/v1\nkind: ClusterIssuer\nmetadata: {name: acme}\nspec: {selfSigned: {}}\n" + variable,
			"NotACME NotACME",
		},

		"the reference to the issuer": {issuer + solverGateway + edit(tenantGateway, "acme}", "'${ISSUER}'}"), "Unrendered Unrendered"},
		"the issuer's name":           {edit(issuer, "name: acme", "name: '${ISSUER}'") + tenantGateway, "Unrendered Unrendered"},
		"another issuer's name":       {edit(issuer, "name: acme", "name: 'ca-${ENV}'") + tenantGateway, "IssuerNotFound IssuerNotFound"},
		"the same variable in both": {
			edit(issuer, "name: acme", "name: '${I}'") + solverGateway + edit(tenantGateway, "acme}", "'${I}'}"), "Attachable AtEdge",
		},

		"a selector": {
			solvers("{selector: {dnsZones: ['${DOMAIN}']}, "+route+"}") + solverGateway + tenantGateway, "Unrendered Unrendered",
		},
		"a name that a selector may match": {
			solvers("{"+route+"}, {selector: {dnsZones: [example.com]}, "+dns01+"}") + variable, "Unrendered Unrendered",
		},
		"a name that no selector can match": {
			solvers("{selector: {dnsZones: [example.org]}, "+dns01+"}") + named("${APP}.example.com"), "NoSolver NoSolver blocked",
		},
		"a selector with the name's variable": {
			solvers("{selector: {dnsZones: ['${DOMAIN}']}, "+dns01+"}") + variable, "NoGatewaySolver Unrendered",
		},
		"a selector's label": {
			solvers("{selector: {matchLabels: {env: '${ENV}'}}, "+route+"}") + solverGateway +
				edit(tenantGateway, "annotations", "labels: {env: prod}, annotations"), "Unrendered Unrendered",
		},

		"the parent's name":       {parent("{name: '${GATEWAY}', namespace: edge}") + solverGateway + tenantGateway, "Unrendered AtEdge"},
		"the Gateway's namespace": {issuer + edit(solverGateway, "edge", "'${NS}'") + tenantGateway, "Unrendered AtEdge"},
		"an unrelated Gateway":    {issuer + edit(solverGateway, "public", "'${GW}'", "edge", "other") + tenantGateway, "GatewayNotFound AtEdge blocked"},
		"the parent's section":    {parent("{name: public, namespace: edge, sectionName: '${S}'}") + solverGateway + tenantGateway, "Unrendered AtEdge"},
		"a port that is asked for": {
			parent("{name: public, namespace: edge, port: 80}") + edit(solverGateway, "80", "'${PORT}'") + tenantGateway, "Unrendered AtEdge",
		},
		"a port that is not":        {issuer + edit(solverGateway, "80", "'${PORT}'") + tenantGateway, "Attachable AtEdge"},
		"the listener's hostname":   {issuer + listening("hostname: '*.${DOMAIN}'") + tenantGateway, "Unrendered AtEdge"},
		"the same domain in both":   {issuer + listening("hostname: '*.${DOMAIN}'") + variable, "Attachable Unrendered"},
		"a hostname that can't fit": {issuer + listening("hostname: 'api.${DOMAIN}'") + tenantGateway, "NoHTTPListener AtEdge blocked"},
		"a namespace's label":       {issuer + allowing(tenants) + namespace + tenantGateway, "Unrendered AtEdge"},
		"an unrelated label": {
			issuer + allowing(tenants) + edit(namespace, "tier", "team") + tenantGateway, "NoHTTPListener AtEdge blocked",
		},
		"the tenant's namespace":           {issuer + allowing("from: Same") + edit(tenantGateway, "shop,", "'${NS}',"), "Unrendered AtEdge"},
		"a listener that allows no tenant": {issuer + allowing("from: Same") + variable, "NoHTTPListener Unrendered blocked"},

		"a name that SOPS encrypts": {issuer + solverGateway + named("ENC[AES256_GCM,data:a=,type:str]"), "Attachable Unrendered"},
		"a name from Vault":         {issuer + solverGateway + named("shop.<path:kv/data/a#domain>"), "Attachable Unrendered"},
		"a label from Vault":        {issuer + allowing(edit(tenants, "tenant", "'<path:kv#tier>'")) + edit(namespace, "'${TIER}'", "a") + tenantGateway, "Unrendered AtEdge"},

		"a stand-in for the Gateway's namespace": {issuer + edit(solverGateway, "edge", "NAMESPACE") + tenantGateway, "Unrendered AtEdge"},
		"a stand-in for a Namespace that is selected": {
			issuer + allowing(tenants) + edit(namespace, "shop", "_", "'${TIER}'", "tenant") + tenantGateway, "Unrendered AtEdge",
		},
		"a stand-in for a Namespace that is not": {
			issuer + allowing(tenants) + edit(namespace, "shop", "_", "'${TIER}'", "other") + tenantGateway, "NoHTTPListener AtEdge blocked",
		},

		"all the solvers":    {edit(issuer, "[{"+route+"}]", "'${SOLVERS}'") + tenantGateway, "Unrendered Unrendered"},
		"all the parents":    {edit(issuer, "["+solverRef+"]", "'${PARENTS}'") + solverGateway + tenantGateway, "Unrendered AtEdge"},
		"the allowed routes": {issuer + edit(solverGateway, "{namespaces: {from: All}}", "'${ROUTES}'") + tenantGateway, "Unrendered AtEdge"},
		"all the names":      {issuer + solverGateway + edit(certificate, `["shop.example.com"]`, "'${NAMES}'"), "Unrendered Unrendered"},
		"a list that decides nothing": {
			issuer + edit(allowing("from: Same"), "  listeners", "  addresses: '${A}'\n  listeners") + tenantGateway, "NoHTTPListener AtEdge blocked",
		},

		"an annotation that the shim parses": {
			issuer + solverGateway + edit(tenantGateway, "acme}", "acme, cert-manager.io/duration: '${LIFE}'}"), "Unrendered",
		},
		"a refusal that only names the owner": {
			issuer + solverGateway + edit(tenantGateway, "gw", "'${APP}'", "acme}", "acme, cert-manager.io/duration: long}"), "ShimRefuses",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if r := evaluated(t, tt.files, "--role", "standalone"); summary(r) != tt.want {
				t.Errorf("got %s, want %s\n%v", summary(r), tt.want, r.Results[0].problems())
			}
		})
	}
}

func TestUnrenderedNamesThePlaceholder(t *testing.T) {
	files := issuer + solverGateway + edit(tenantGateway, "example.com", "${DOMAIN}")
	output, failed := run(t, files, "--role", "standalone", "-f", "-")
	const want = "Unrendered: the verdict depends on shop.${DOMAIN}, which is not filled in; render the manifests, and check the result"
	if failed || !strings.Contains(output, want) {
		t.Errorf("failed: %t, with\n%s", failed, output)
	}
}

func TestUnrenderedPolicyIsNoted(t *testing.T) {
	configMap := "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: fleet, namespace: certfence, labels: {" + policy.ConfigMapLabel +
		": 'true'}}\ndata: {policy.yaml: 'preflight: {edge: {addresses: [\"${EDGE}\"]}}'}\n"
	r := evaluated(t, configMap+issuer+solverGateway+tenantGateway, "--role", "member")
	if summary(r) != "Attachable" || len(r.Notes) != 1 || !strings.HasPrefix(r.Notes[0], "standard input:2: left this policy out") {
		t.Errorf("got %s, with %q", summary(r), r.Notes)
	}
}
