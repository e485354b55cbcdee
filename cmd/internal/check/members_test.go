package check

import (
	"fmt"
	"strings"
	"testing"
)

const (
	gateways = "{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway}"
	issuers  = "{apiVersion: cert-manager.io/v1, kind: ClusterIssuer}"
)

// karmadaPolicy is cluster-wide if the name has no namespace.
func karmadaPolicy(kind, name, selectors, rest string) string {
	namespace, name, namespaced := strings.Cut(name, "/")
	if !namespaced {
		kind, namespace, name = "Cluster"+kind, "''", namespace
	}
	return fmt.Sprintf("---\napiVersion: policy.karmada.io/v1alpha1\nkind: %s\nmetadata: {namespace: %s, name: %s}\n"+
		"spec: {resourceSelectors: [%s], %s}\n", kind, namespace, name, selectors, rest)
}

func propagate(name, selectors, placement string) string {
	return karmadaPolicy("PropagationPolicy", name, selectors, "placement: {"+placement+"}")
}

func TestFromControlPlane(t *testing.T) {
	const toEast, toBoth = "clusterAffinity: {clusterNames: [east]}", "clusterAffinity: {clusterNames: [east, west]}"
	const toEurope = "clusterAffinity: {labelSelector: {matchLabels: {region: eu}}}"
	const members = "---\napiVersion: cluster.karmada.io/v1alpha1\nkind: Cluster\nmetadata: {name: east, labels: {region: eu}}\n" +
		"---\napiVersion: cluster.karmada.io/v1alpha1\nkind: Cluster\nmetadata: {name: west}\n"
	const unannotate = "overriders: {annotationsOverrider: [{operator: remove, value: {cert-manager.io/cluster-issuer: ''}}]}"
	objects := issuer + solverGateway + tenantGateway + propagate("issuers", issuers, "")
	incident := objects + propagate("shop/all", gateways, "")
	onBoth := objects + propagate("shop/all", gateways, toBoth)
	selecting := func(fields string) string { return propagate("edge/solver", edit(gateways, "}", ", "+fields+"}"), "") }
	override := func(name, selectors, rule string) string {
		return karmadaPolicy("OverridePolicy", name, selectors, "overrideRules: [{"+rule+"}]")
	}

	for name, tt := range map[string]struct{ files, want, note string }{
		"the incident": {
			incident, "GatewayNotFound blocked",
			"Gateway edge/public (standard input:11) stays on the control plane: no propagation policy sends it to members",
		},
		"the solver's Gateway is sent":   {incident + propagate("edge/all", gateways, ""), "Attachable", ""},
		"a cluster-wide policy":          {objects + propagate("all", gateways, ""), "Attachable", ""},
		"the tenant's Gateway stays":     {objects, "", ""},
		"no policy":                      {issuer + tenantGateway, "", "There is no propagation policy"},
		"the issuer stays":               {issuer + tenantGateway + propagate("all", gateways, ""), "IssuerNotFound", "ClusterIssuer acme ("},
		"another name is selected":       {incident + selecting("name: private"), "GatewayNotFound blocked", ""},
		"other labels are selected":      {incident + selecting("labelSelector: {matchLabels: {a: b}}"), "GatewayNotFound blocked", ""},
		"a name outranks labels":         {incident + selecting("name: public, labelSelector: {matchLabels: {a: b}}"), "Attachable", ""},
		"a variable is selected":         {incident + selecting("name: '${GATEWAY}'"), "Unrendered", ""},
		"another version is selected":    {incident + propagate("edge/all", edit(gateways, "/v1", "/v1beta1"), ""), "GatewayNotFound blocked", ""},
		"the file has an older version":  {edit(objects, "k8s.io/v1", "k8s.io/v1beta1") + propagate("all", gateways, ""), "Attachable", ""},
		"a reserved namespace":           {strings.ReplaceAll(objects, "edge", "kube-edge") + propagate("all", gateways, ""), "GatewayNotFound blocked", ""},
		"one member lacks it":            {onBoth + propagate("edge/all", gateways, toEast), "GatewayNotFound blocked [west]", "is not sent to west by PropagationPolicy edge/all"},
		"both have it":                   {onBoth + propagate("edge/all", gateways, ""), "Attachable [east west]", "The members are taken to be those that policies name: east, west."},
		"the tenant is on one only":      {members + objects + propagate("all", gateways, toEast), "Attachable [east]", ""},
		"cluster labels that are known":  {members + incident + propagate("edge/all", gateways, toEurope), "GatewayNotFound blocked [west]", ""},
		"cluster labels that are not":    {onBoth + propagate("edge/all", gateways, toEurope), "Attachable [east west]", ""},
		"the scheduler has the last say": {members + objects + propagate("shop/all", gateways, "spreadConstraints: [{maxGroups: 1}]"), "GatewayNotFound blocked", ""},
		"a variable names the member": {
			onBoth + propagate("edge/all", gateways, edit(toEast, "east", "'${CLUSTER}'")), "Attachable [east west]", "",
		},
		"a variable is the member's label": {
			members + incident + propagate("edge/all", gateways, edit(toEurope, "eu", "'${REGION}'")), "Attachable [east west]", "",
		},
		"the closer policy claims it": {
			onBoth + propagate("edge/a", gateways, "") + propagate("edge/z", edit(gateways, "}", ", name: public}"), toEast),
			"GatewayNotFound blocked [west]", "",
		},
		"the higher priority claims it": {
			onBoth + karmadaPolicy("PropagationPolicy", "edge/z", gateways, "priority: 1, placement: {}") +
				propagate("edge/a", edit(gateways, "}", ", name: public}"), toEast),
			"Attachable [east west]", "",
		},

		"an override removes the annotation": {onBoth + override("shop/fix", gateways, unannotate), "", ""},
		"on one member only": {
			onBoth + override("shop/fix", gateways, "targetCluster: {clusterNames: [east]}, "+unannotate), "GatewayNotFound blocked [west]", "",
		},
		"an override renames the parent": {
			objects + propagate("all", gateways, "") + override("local", issuers, "overriders: {plaintext: [{operator: replace, "+
				"path: /spec/acme/solvers/0/http01/gatewayHTTPRoute/parentRefs/0/name, value: local}]}"),
			"GatewayNotFound blocked", "",
		},
		"an override that cannot apply": {
			incident + override("shop/bad", gateways, "overriders: {plaintext: [{operator: remove, path: /spec/absent}]}"),
			"", "OverridePolicy shop/bad fails on Gateway shop/gw, so Karmada does not send or update it: ",
		},
		"an override replaces a default": {
			edit(objects, "from: All", "") + propagate("all", gateways, "") + override("edge/open", gateways,
				"overriders: {plaintext: [{operator: replace, path: /spec/listeners/0/allowedRoutes/namespaces/from, value: All}]}"),
			"Attachable", "",
		},
		"an override selects an old version": {
			onBoth + override("shop/fix", edit(gateways, "/v1", "/v1beta1"), unannotate), "GatewayNotFound blocked [east west]",
			"OverridePolicy shop/fix selects no Gateway: Karmada matches them as gateway.networking.k8s.io/v1, not gateway.networking.k8s.io/v1beta1",
		},
		"a policy keeps its claim": {
			edit(onBoth, solverGateway, edit(solverGateway, "name: public", "name: public, annotations: {propagationpolicy.karmada.io/name: a}")) +
				propagate("edge/a", gateways, toEast) + propagate("edge/z", edit(gateways, "}", ", name: public}"), ""),
			"GatewayNotFound blocked [west]", "is not sent to west by PropagationPolicy edge/a",
		},
		"the control plane's Secret is sent": {
			objects + certificate + propagate("all", gateways+", {apiVersion: v1, kind: Secret}", ""), "SecretPropagated blocked", "",
		},
		"Namespaces are sent with no policy": {
			edit(objects, "from: All", "from: Selector, selector: {matchLabels: {a: b}}") + propagate("all", gateways, "") +
				"---\napiVersion: v1\nkind: Namespace\nmetadata: {name: shop, labels: {a: b}}\n", "Attachable", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := evaluated(t, tt.files, "--role", "member", "--from-control-plane")
			if summary(r) != tt.want || !strings.Contains(strings.Join(r.Notes, "\n"), tt.note) {
				t.Errorf("got %q, want %q\nnotes: %q", summary(r), tt.want, r.Notes)
			}
		})
	}
}

func TestPoliciesSuggestTheFlag(t *testing.T) {
	files := issuer + solverGateway + tenantGateway + propagate("all", issuers, "")
	for role, want := range map[string]bool{"member": true, "control-plane": false} {
		notes := evaluated(t, files, "--role", role).Notes
		if got := strings.Contains(strings.Join(notes, ""), "add --from-control-plane"); got != want {
			t.Errorf("%s: got the notes %q", role, notes)
		}
	}
}
