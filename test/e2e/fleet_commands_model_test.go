//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"

	"github.com/certfence/certfence/test/lab"
)

// modelObjects are a tenant's Gateway, whose Issuer solves through the Gateway "solver".
// The Issuer never turns Ready, so nothing is ordered.
const modelObjects = `
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: NAMESPACE, name: acme}
spec:
  acme:
    server: DIRECTORY
    privateKeySecretRef: {name: absent}
    disableAccountKeyGeneration: true
    solvers: [{http01: {gatewayHTTPRoute: {parentRefs: [{name: solver}]}}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {namespace: NAMESPACE, name: solver, labels: {role: solver}}
spec: {gatewayClassName: lab, listeners: [{name: http, protocol: HTTP, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: Gateway
metadata:
  namespace: NAMESPACE
  name: web
  annotations: {cert-manager.io/issuer: acme, cert-manager.io/private-key-algorithm: ECDSA}
spec:
  gatewayClassName: lab
  listeners: [{name: https, protocol: HTTPS, port: 443, hostname: model.example.com, tls: {certificateRefs: [{name: web}]}}]
`

// A modelRow is some policies for modelObjects, and the topology of the tenant's Certificate on the members.
type modelRow struct {
	// later are applied once the first policies have claimed the objects.
	policies, later string
	// want is the worst reason, with the members that have it.
	want, wantLater string
}

func modelRows() map[string]modelRow {
	const (
		gateways   = "apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, namespace: NAMESPACE"
		solver     = "{" + gateways + ", name: solver}"
		web        = "{" + gateways + ", name: web}"
		byLabel    = "{" + gateways + ", labelSelector: {matchLabels: {role: solver}}}"
		issuer     = "{apiVersion: cert-manager.io/v1, kind: Issuer, namespace: NAMESPACE}"
		toAll      = "placement: {}"
		toFirst    = "placement: {clusterAffinity: {clusterNames: [member1]}}"
		unannotate = "overriders: {annotationsOverrider: [{operator: remove, value: {cert-manager.io/issuer: ''}}]}"

		fine, lacking, secondLacks = "Attachable [member1 member2]", "GatewayNotFound [member1 member2]", "GatewayNotFound [member2]"
	)
	policy := func(kind, name, selectors, spec string) string {
		metadata := "namespace: NAMESPACE, name: " + name
		if strings.HasPrefix(kind, "Cluster") {
			metadata = "name: NAMESPACE-" + name
		}
		return fmt.Sprintf("---\napiVersion: policy.karmada.io/v1alpha1\nkind: %s\nmetadata: {%s}\nspec: {resourceSelectors: [%s], %s}\n",
			kind, metadata, selectors, spec)
	}
	send := func(name, selectors, spec string) string { return policy("PropagationPolicy", name, selectors, spec) }
	override := func(name, selectors, rule string) string {
		return policy("OverridePolicy", name, selectors, "overrideRules: [{"+rule+"}]")
	}
	clusterOverride := func(selectors, rule string) string {
		return policy("ClusterOverridePolicy", "all", selectors, "overrideRules: [{"+rule+"}]")
	}
	patch := func(operator, path, value string) string {
		return fmt.Sprintf("overriders: {plaintext: [{operator: %s, path: %s, value: %s}]}", operator, path, value)
	}
	const parent = "/spec/acme/solvers/0/http01/gatewayHTTPRoute/parentRefs/0/"
	tenant := send("tenant", web+", "+issuer, toAll)
	everything := tenant + send("solver", solver, toAll)
	return map[string]modelRow{
		everyKind: {
			policies: tenant + policy("ClusterPropagationPolicy", "solver", solver, toAll) +
				clusterOverride(solver, patch("add", "/spec/listeners/0/hostname", "other.example.com")) +
				override("a", solver, patch("replace", "/spec/listeners/0/hostname", "model.example.com")),
			want: fine,
		},
		"the-solver-stays":       {policies: tenant, want: lacking},
		"cluster-labels":         {policies: tenant + send("a", byLabel, "placement: {clusterAffinity: {labelSelector: {matchLabels: {first: 'yes'}}}}"), want: secondLacks},
		"the-closer-selector":    {policies: tenant + send("a", byLabel, toAll) + send("z", solver, toFirst), want: secondLacks},
		"the-higher-priority":    {policies: tenant + send("a", solver, toAll) + send("z", byLabel, "priority: 1, "+toFirst), want: secondLacks},
		"the-namespace-first":    {policies: tenant + policy("ClusterPropagationPolicy", "a", solver, "priority: 9, "+toAll) + send("z", byLabel, toFirst), want: secondLacks},
		"an-old-version":         {policies: tenant + override("a", strings.Replace(web, "/v1", "/v1beta1", 1), unannotate), want: lacking},
		"one-member-overridden":  {policies: tenant + override("a", web, "targetCluster: {clusterNames: [member1]}, "+unannotate), want: secondLacks},
		"an-override-fails":      {policies: everything + override("a", solver, patch("replace", "/spec/listeners/5/port", "8080")), want: lacking},
		"a-first-label-is-added": {policies: everything + override("a", issuer, patch("add", "/metadata/labels/site", "member")), want: fine},
		"an-issuers-default":     {policies: everything + override("a", issuer, patch("replace", parent+"kind", "Gateway")), want: fine},
		"a-listeners-default":    {policies: everything + override("a", solver, patch("replace", "/spec/listeners/0/allowedRoutes/namespaces/from", "All")), want: fine},
		"the-closer-override-last": {
			policies: everything + override("z", issuer, patch("replace", parent+"name", "solver")) +
				override("a", strings.Replace(issuer, "}", ", name: acme}", 1), patch("replace", parent+"name", "absent")),
			want: lacking,
		},
		"an-override-adds-a-label": {
			policies: everything + clusterOverride(issuer, "overriders: {labelsOverrider: [{operator: add, value: {a: b}}]}") +
				override("a", strings.Replace(issuer, "}", ", labelSelector: {matchLabels: {a: b}}}", 1), patch("replace", parent+"name", "absent")),
			want: lacking,
		},
		"a-claim-is-kept": {
			policies: tenant + send("a", byLabel, toFirst), want: secondLacks,
			later: send("z", solver, "priority: 1, "+toAll), wantLater: secondLacks,
		},
		"a-claim-is-preempted": {
			policies: tenant + send("a", byLabel, toFirst), want: secondLacks,
			later: send("z", solver, "priority: 1, preemption: Always, "+toAll), wantLater: fine,
		},
	}
}

// everyKind is the row that needs a policy of each kind.
const everyKind = "every-kind"

// testModel holds what check --from-control-plane predicts against what Karmada then gives the members.
func (f *fixFleet) testModel(t *testing.T) {
	first := &clusterv1alpha1.Cluster{ObjectMeta: lab.Meta("", f.Member.Name)}
	must(t, f.ControlPlane.Edit(t.Context(), first, func() { first.Labels = map[string]string{"first": "yes"} }))
	directory := f.issuer.Spec.ACME.Server
	render := func(name, text string) string {
		return strings.NewReplacer("NAMESPACE", "model-"+name, "DIRECTORY", directory).Replace("\n---\n" + text)
	}
	rows := modelRows()
	var policies, objects, later string
	want, wantLater := map[string]string{}, map[string]string{}
	for name, row := range rows {
		create(t, f.ControlPlane, lab.Namespace("model-"+name))
		want[name], wantLater[name] = row.want, row.want
		if row.later != "" {
			later, wantLater[name] = later+render(name, row.later), row.wantLater
		}
		if name != everyKind {
			policies, objects = policies+render(name, row.policies), objects+render(name, modelObjects)
		}
	}
	last := render(everyKind, rows[everyKind].policies) + render(everyKind, modelObjects)

	must(t, sameRows("predicted", want, f.predict(t, policies+objects+last)))
	// Once the last policy of each kind has had its effect, Karmada has seen them all.
	must(t, f.ControlPlane.ApplyYAML(t.Context(), policies+last))
	eventually(t, f.membersGet(t, map[string]string{everyKind: want[everyKind]}))
	must(t, f.ControlPlane.ApplyYAML(t.Context(), objects))
	eventually(t, f.membersGet(t, want))

	must(t, sameRows("predicted", wantLater, f.predict(t, policies+objects+last+later)))
	must(t, f.ControlPlane.ApplyYAML(t.Context(), later))
	eventually(t, f.membersGet(t, wantLater))
	consistently(t, 2*time.Second, f.membersGet(t, wantLater))
}

type checkResult struct {
	Namespace string
	Members   []string
	Topology  struct{ Verdict, Reason string }
}

// check returns the results for some manifests, by the name of their row.
func (f *fixFleet) check(t *testing.T, manifests string, args ...string) map[string]checkResult {
	t.Helper()
	path := filepath.Join(t.TempDir(), "manifests.yaml")
	must(t, os.WriteFile(path, []byte(manifests), 0o600))
	args = append([]string{"check", "--role", "member", "-f", path, "-o", "json", "--resolver", f.lab.DNS.Addr()}, args...)
	stdout, stderr, _ := f.runCertfence(t.Context(), args...)
	var report struct{ Results []checkResult }
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		t.Fatalf("certfence %v: %v\n%s", args, err, stderr)
	}
	results := map[string]checkResult{}
	for _, r := range report.Results {
		if name, isRow := strings.CutPrefix(r.Namespace, "model-"); isRow {
			results[name] = r
		}
	}
	return results
}

func (f *fixFleet) predict(t *testing.T, manifests string) map[string]checkResult {
	t.Helper()
	return f.check(t, manifests, slices.Concat([]string{"--from-control-plane", "--context", f.ControlPlane.Name}, f.contexts[:2])...)
}

// membersGet checks each member's own objects, and keeps the worst result of each row, as a prediction does.
func (f *fixFleet) membersGet(t *testing.T, want map[string]string) lab.Check {
	return func(ctx context.Context) error {
		worst := map[string]checkResult{}
		for _, member := range f.members() {
			objects, err := member.Kubectl(ctx, "get", "gateways,issuers", "-A", "-o", "json")
			if err != nil {
				return err
			}
			for name, r := range f.check(t, objects) {
				if before := worst[name]; before.Topology == r.Topology {
					r.Members = before.Members
				} else if before.Topology.Verdict == "Fail" {
					continue
				}
				r.Members = append(r.Members, member.Name)
				worst[name] = r
			}
		}
		time.Sleep(time.Second) // a look costs too much to repeat at the usual pace
		return sameRows("delivered", want, worst)
	}
}

func sameRows(what string, want map[string]string, results map[string]checkResult) error {
	var wrong []string
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if got := fmt.Sprint(results[name].Topology.Reason, " ", results[name].Members); got != want[name] {
			wrong = append(wrong, fmt.Sprintf("%s: %s %s, want %s", name, what, got, want[name]))
		}
	}
	if len(wrong) > 0 {
		return fmt.Errorf("%d rows differ:\n%s", len(wrong), strings.Join(wrong, "\n"))
	}
	return nil
}
