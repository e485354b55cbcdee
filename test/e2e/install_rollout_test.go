//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

// rolloutTenants each have one name, and a Gateway that every member repeats.
type rolloutTenants struct {
	issuer *cmapi.ClusterIssuer
	// The control plane cannot issue for moved and exempt.
	healthy, moved, exempt *gatewayv1.Gateway
}

func (r rolloutTenants) all() []*gatewayv1.Gateway {
	return []*gatewayv1.Gateway{r.healthy, r.moved, r.exempt}
}

func hostnameOf(gateway *gatewayv1.Gateway) string {
	return string(*gateway.Spec.Listeners[0].Hostname)
}

func (r *rollout) clusters() map[string]*lab.Cluster {
	return map[string]*lab.Cluster{"karmada": r.ControlPlane, "member1": r.Member, "member2": r.SecondMember}
}

const describeTheFleet = "2. Describe the fleet"

// change makes an edit, and applies the folder as the guide says to.
func (r *rollout) change(t *testing.T, diff string) string {
	t.Helper()
	r.edit(t, diff)
	return r.follow(t, describeTheFleet, 2)
}

func (r *rollout) audit(t *testing.T) {
	r.follow(t, "1. Check that certfence is called", 0)
	r.follow(t, describeTheFleet, 0)
	mentions(t, r.change(t, r.snippet(t, describeTheFleet, 1)),
		"Warning: certfence: topology.controlPlaneIssuers[0]: this cluster has no ClusterIssuer/acme")

	must(t, r.lab.Point(lab.EdgeAddress, "healthy.example.com"))
	must(t, r.lab.Point(lab.ElsewhereAddress, "moved.example.com", "exempt.example.com"))
	issuer := r.shareIssuer(t)
	r.tenants = rolloutTenants{
		issuer:  issuer,
		healthy: r.addTenant(t, issuer, "healthy.example.com"),
		moved:   r.addTenant(t, issuer, "moved.example.com"),
		exempt:  r.addTenant(t, issuer, "exempt.example.com"),
	}
	r.edit(t, fmt.Sprintf("--- fleet/00-fleet.yaml\n+      authorities: [{directory: %q}]\n       edge:\n", r.lab.CA.Directory))
	r.change(t, fmt.Sprintf("--- fleet/00-fleet.yaml\n     version: 1\n+    exemptions: [{namespaces: [%s], until: %s, why: migration}]\n",
		r.tenants.exempt.Namespace, time.Now().AddDate(0, 0, 3).Format(time.DateOnly)))
	for _, c := range r.clusters() {
		for _, gateway := range r.tenants.all() {
			eventually(t, c.Has(lab.CertificateFor(gateway.Namespace, hostnameOf(gateway))))
		}
	}
	r.awaitStatus(t, 0, "karmada running audit", "member1 running audit", "member2 running audit")
	r.expectRejecting(t, false, false)

	scan := strings.TrimSpace(r.snippet(t, "3. Preview what would be blocked", 0))
	output, _ := r.try(t, scan+" -o json")
	var report struct {
		Clusters []struct{ Actions struct{ Hold, Reject int } }
		Causes   []struct {
			Findings []struct {
				Cluster, Namespace, Action string
				Exempt                     bool
			}
		}
	}
	must(t, json.Unmarshal([]byte(output), &report))
	for _, cause := range report.Causes {
		for _, f := range cause.Findings {
			if !f.Exempt && f.Action != "allow" {
				r.preview = append(r.preview, f.Cluster+" "+f.Namespace+" "+f.Action)
			}
		}
	}
	for _, c := range report.Clusters {
		r.previewCounts = append(r.previewCounts, counts(c.Actions.Hold, c.Actions.Reject))
	}
	r.preview = slices.Compact(slices.Sorted(slices.Values(r.preview)))
	if len(r.preview) != 5 {
		t.Fatalf("want two tenants stopped on each member and one on the control plane, got %q", r.preview)
	}
}

// expectRejecting asks each member's API server about a Certificate that its shim would make.
func (r *rollout) expectRejecting(t *testing.T, first, second bool) {
	t.Helper()
	for member, want := range map[*lab.Cluster]bool{r.Member: first, r.SecondMember: second} {
		gateway := r.tenants.healthy.DeepCopy()
		must(t, member.Has(gateway)(t.Context()))
		certificate := lab.ShimCertificate(gateway, r.tenants.issuer, hostnameOf(gateway))
		err := member.Create(t.Context(), certificate, client.DryRunAll, client.FieldOwner(lab.ShimManager))
		rejected := err != nil && strings.Contains(err.Error(), "IssuedByControlPlane")
		if rejected != want || (!rejected && err != nil && !apierrors.IsAlreadyExists(err)) {
			t.Fatalf("%s: want it rejected: %t, got %v", member.Name, want, err)
		}
	}
}

func (r *rollout) enforceOnOne(t *testing.T) {
	r.change(t, r.snippet(t, "4. Enforce topology on the first members", 0))
	r.awaitStatus(t, 0, "karmada running audit", "member1 running enforce", "member2 running audit")
	r.expectRejecting(t, true, false)
}

func (r *rollout) enforceOnAll(t *testing.T) {
	r.change(t, r.snippet(t, "5. Enforce topology on all members", 0))
	r.change(t, r.snippet(t, "6. Enforce preflight on the control plane", 0))
	r.awaitStatus(t, 0, "karmada running enforce", "member1 running enforce", "member2 running enforce")
	r.expectRejecting(t, true, true)

	// Enforcing deletes no Certificate, so have the shims start again.
	began := time.Now()
	for _, c := range r.clusters() {
		for _, gateway := range r.tenants.all() {
			must(t, c.Delete(t.Context(), lab.CertificateFor(gateway.Namespace, hostnameOf(gateway))))
		}
	}
	for _, c := range r.clusters() {
		eventually(t, func(context.Context) error {
			orders := writes(t, c, lab.WriteFilter{
				Verbs: []string{"create"}, Resource: "orders", Namespace: r.tenants.exempt.Namespace, Since: began,
			})
			if len(orders) == 0 {
				return fmt.Errorf("the exempt tenant has not ordered on %s", c.Name)
			}
			return nil
		})
	}
	eventually(t, func(context.Context) error {
		if diff := cmp.Diff(r.preview, r.denials(t, began)); diff != "" {
			return fmt.Errorf("the preview (-) differs from what enforcing did (+):\n%s", diff)
		}
		return nil
	})
	eventually(t, func(context.Context) error {
		clusters, _ := r.status(t)
		var got []string
		for _, c := range clusters {
			got = append(got, counts(c.Held, c.Rejected))
			if c.Contradicted != 0 {
				t.Fatalf("%s counts a contradiction", c.Name)
			}
		}
		if !slices.Equal(got, r.previewCounts) {
			return fmt.Errorf("status counts %q, and the preview counted %q", got, r.previewCounts)
		}
		return nil
	})
}

func counts(held, rejected int) string { return fmt.Sprintf("%d held, %d rejected", held, rejected) }

// denials lists, from the audit logs, what cert-manager was refused in each tenant's namespace.
func (r *rollout) denials(t *testing.T, since time.Time) (denied []string) {
	t.Helper()
	actions := map[string]string{"certificates": "reject", "orders": "hold", "challenges": "hold"}
	for name, c := range r.clusters() {
		for _, write := range writes(t, c, lab.WriteFilter{User: lab.CertManagerUser, Since: since}) {
			if write.Denied() {
				denied = append(denied, name+" "+write.Object.Namespace+" "+actions[write.Object.Resource])
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(denied)))
}

func (r *rollout) pauseOne(t *testing.T) {
	const heading = "Pause one cluster"
	r.follow(t, heading, 0)
	r.awaitStatus(t, 0, "karmada running enforce", "member1 running enforce paused", "member2 running enforce")
	r.expectRejecting(t, false, true)
	text := r.run(t, "certfence status --context karmada")
	t.Logf("$ certfence status --context karmada\n%s", text)
	mentions(t, text, "00-fleet + 99-local", "the exemption of "+r.tenants.exempt.Namespace+" (migration) ends")

	r.follow(t, heading, 1)
	r.awaitStatus(t, 0, "karmada running enforce", "member1 running enforce", "member2 running enforce")
}

func (r *rollout) pauseAll(t *testing.T) {
	pause := r.snippet(t, "Pause the fleet", 0)
	r.change(t, pause)
	r.awaitStatus(t, 0, "karmada running enforce paused", "member1 running enforce paused", "member2 running enforce paused")
	r.expectRejecting(t, false, false)

	r.change(t, strings.ReplaceAll(pause, "\n+", "\n-"))
	r.awaitStatus(t, 0, "karmada running enforce", "member1 running enforce", "member2 running enforce")
}

// goBack matters most for the first member, which its override still names.
func (r *rollout) goBack(t *testing.T) {
	r.change(t, r.snippet(t, "Go back to audit", 0))
	r.awaitStatus(t, 0, "karmada running audit", "member1 running audit", "member2 running audit")
	r.expectRejecting(t, false, false)
}

// overrideOfTheFleetsPolicy applies only while 00-fleet has a topology.mode.
const overrideOfTheFleetsPolicy = `
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {namespace: certfence, name: brittle}
spec:
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: 00-fleet}]
  overrideRules:
    - targetCluster: {clusterNames: [member1]}
      overriders:
        fieldOverrider:
          - {fieldPath: /data/policy.yaml, yaml: [{subPath: /topology/mode, operator: replace, value: disabled}]}
`

func (r *rollout) killAndCutOff(t *testing.T) {
	must(t, r.second.Replicas[0].Kill(t.Context()))
	must(t, r.ControlPlane.ApplyYAML(t.Context(), overrideOfTheFleetsPolicy))
	r.awaitStatus(t, 1, "karmada running audit", "member1 running disabled", "member2 down")

	r.change(t, "--- fleet/00-fleet.yaml\n     topology:\n-      mode: audit\n")
	r.awaitStatus(t, 1, "karmada running audit", "member1 running disabled cut-off", "member2 down")
	r.run(t, "kubectl --context karmada -n certfence delete overridepolicy brittle")
	r.awaitStatus(t, 1, "karmada running audit", "member1 running enforce", "member2 down")

	mentions(t, r.change(t, "--- fleet/00-fleet.yaml\n     topology:\n+      mod: audit\n"),
		`Warning: certfence: invalid policy: unknown field "topology.mod"; its last good version stays in force`)
	r.awaitStatus(t, 1, "karmada running audit invalid", "member1 running enforce invalid", "member2 down")
	r.change(t, "--- fleet/00-fleet.yaml\n-      mod: audit\n+      mode: audit\n")
	r.awaitStatus(t, 1, "karmada running audit", "member1 running audit", "member2 down")
}

type clusterStatus struct {
	Name, Role, State, TopologyMode, PreflightMode string
	Paused                                         bool
	InvalidPolicies, Problems                      []string
	Held, Rejected, Contradicted                   int
}

// String gives a running cluster the mode of the check that its role runs.
func (c clusterStatus) String() string {
	words := []string{c.Name, c.State}
	if c.State != "running" {
		return strings.Join(words, " ")
	}
	words = append(words, map[string]string{"member": c.TopologyMode, "control-plane": c.PreflightMode}[c.Role])
	if c.Paused {
		words = append(words, "paused")
	}
	if len(c.InvalidPolicies) > 0 {
		words = append(words, "invalid")
	}
	if strings.Contains(strings.Join(c.Problems, " "), "has not received the fleet's policy") {
		words = append(words, "cut-off")
	}
	return strings.Join(words, " ")
}

func (r *rollout) status(t *testing.T) (clusters []clusterStatus, exitStatus int) {
	t.Helper()
	output, exitStatus := r.try(t, "certfence status --context karmada -o json")
	var report struct{ Clusters []clusterStatus }
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		t.Fatalf("%v in\n%s", err, output)
	}
	return report.Clusters, exitStatus
}

func (r *rollout) awaitStatus(t *testing.T, wantExit int, want ...string) {
	t.Helper()
	eventually(t, func(context.Context) error {
		clusters, exit := r.status(t)
		if exit == wantExit && fmt.Sprint(clusters) == fmt.Sprint(want) {
			return nil
		}
		time.Sleep(500 * time.Millisecond) // each attempt starts a process
		return fmt.Errorf("got %q and exit status %d, want %q and %d", clusters, exit, want, wantExit)
	})
}
