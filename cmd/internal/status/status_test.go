package status

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/stored"
)

var noon = time.Date(2030, 1, 20, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) *metav1.MicroTime { return &metav1.MicroTime{Time: noon.Add(-d)} }

// healthy is a cluster whose leader is alive and has the fleet's policy.
func healthy(role policy.Role) *observation {
	return &observation{
		mutating: &admissionv1.MutatingWebhookConfiguration{}, validating: &admissionv1.ValidatingWebhookConfiguration{},
		lease: &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new("a"), AcquireTime: ago(time.Hour), RenewTime: ago(time.Second),
		}},
		status: &stored.Status{
			Leader: "a", Version: "0.10.0", Role: role, Policy: *policy.Default(), PolicyHash: "0123456789ab", WatchesSecrets: true,
			Sources: []stored.Source{{Name: "00-fleet", Digest: "new", Changed: noon.Add(-time.Hour), Propagated: true}},
		},
		namespace: "certfence", registration: "certfence", now: noon,
	}
}

func fleetOf(controlPlane *observation, members ...*observation) *Report {
	report := &Report{Clusters: []*Cluster{assess("karmada", policy.ControlPlane, controlPlane)}}
	for i, member := range members {
		report.Clusters = append(report.Clusters, assess([]string{"east", "north", "west"}[i], policy.Member, member))
	}
	report.compare()
	return report
}

func selfSigned(t *testing.T) *pem.Block {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, DNSNames: []string{"certfence.guard.svc"}, NotBefore: noon.Add(-time.Hour), NotAfter: noon.Add(time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	return &pem.Block{Type: "CERTIFICATE", Bytes: der}
}

func trusting(root *pem.Block) []admissionv1.MutatingWebhook {
	return []admissionv1.MutatingWebhook{{ClientConfig: admissionv1.WebhookClientConfig{
		Service: &admissionv1.ServiceReference{Namespace: "guard", Name: "certfence"}, CABundle: pem.EncodeToMemory(root),
	}}}
}

func TestAMembersState(t *testing.T) {
	const (
		unchecked   = ", so the API server admits everything unchecked; look at its pods"
		undelivered = "; look at its ResourceBinding's Events on the control plane"
		silent      = "publishes no status: it runs an older version, or may not write ConfigMap certfence/certfence-status; " +
			"upgrade it with its chart"
	)
	for name, test := range map[string]struct {
		change        func(member, controlPlane *observation)
		state         State
		problem, note string
	}{
		"healthy":       {change: func(_, _ *observation) {}, state: Running},
		"not installed": {change: func(o, _ *observation) { *o = observation{now: noon} }, state: Absent},
		"uninstalled": {state: Absent, change: func(o, _ *observation) {
			o.mutating, o.validating, o.lease.Spec.RenewTime = nil, nil, ago(time.Minute)
		}},
		"failing resolvers": {
			change: func(o, _ *observation) { o.status.FailingResolvers = []string{"192.0.2.53"} },
			state:  Running, problem: "its resolvers fail (192.0.2.53), so new Orders are admitted unchecked, and held ones stay held " +
				"for up to 6 hours; check that its pods can reach them, or change preflight.resolvers",
		},
		"Secrets may not be read": {
			change: func(o, theirs *observation) { o.status.WatchesSecrets, theirs.status.WatchesSecrets = false, false },
			state:  Running, note: "the certificates that listeners serve are not watched, so a stale or expiring copy raises no alert; " +
				`set the chart's rbac.readSecrets, or run "certfence scan" on a schedule`,
		},
		"a first leader that has not published yet": {
			change: func(o, _ *observation) { o.status, o.lease.Spec.AcquireTime = nil, ago(20*time.Second) },
			state:  Running, note: "has just started, and has published no status yet; if that lasts a minute, it may not write ConfigMap certfence/certfence-status",
		},
		"nearly full slots": {
			change: func(o, _ *observation) { o.status.SlotsUsed, o.status.Slots = 48, 60 },
			state:  Running, problem: "48 of cert-manager's 60 challenge slots are taken, and no ACME certificate issues when all are; " +
				`run "certfence scan" to see what holds them`,
		},
		"failing over": {state: Running, change: func(o, _ *observation) { o.lease.Spec.RenewTime = ago(20 * time.Second) }},
		"killed": {
			change: func(o, _ *observation) { o.lease.Spec.RenewTime, o.status.Sources = ago(31*time.Second), nil },
			state:  Down, problem: "has had no leader for 31s" + unchecked,
		},
		"scaled to zero": {
			change: func(o, _ *observation) {
				o.lease.Spec.HolderIdentity, o.lease.Spec.RenewTime = nil, ago(11*time.Second)
			},
			state: Down, problem: "has had no leader for 11s" + unchecked,
		},
		"never started": {
			change: func(o, _ *observation) { o.lease, o.status = nil, nil },
			state:  Down, problem: "is registered, but no replica has a Lease in namespace certfence" + unchecked,
		},
		"a registration was deleted": {
			change: func(o, _ *observation) { o.validating = nil },
			state:  Down, problem: "runs, but the API server does not call it: " +
				"it lacks the ValidatingWebhookConfiguration certfence; apply its manifests again",
		},
		"behind a firewall": {
			change: func(o, _ *observation) { o.status.Bypassed = true },
			state:  Down, problem: "runs, but the API server cannot reach its webhooks; " +
				"check that the network lets it reach the pods' port",
		},
		"a caBundle that did not sign its certificate": {
			change: func(o, _ *observation) {
				o.status.Bypassed, o.status.ServingChain = true, selfSigned(t).Bytes
				o.mutating.Webhooks = trusting(selfSigned(t))
			},
			state: Down, problem: "runs, but the API server does not trust its certificate (x509: certificate signed by unknown authority); " +
				"give both webhook configurations the caBundle that signed it, as the chart's tls.caBundle does",
		},
		"one that did": {
			change: func(o, _ *observation) {
				served := selfSigned(t)
				o.status.Bypassed, o.status.ServingChain, o.mutating.Webhooks = true, served.Bytes, trusting(served)
			},
			state: Down, problem: "runs, but the API server cannot reach its webhooks; " +
				"check that the network lets it reach the pods' port",
		},
		"a fresh install": {
			change: func(o, _ *observation) { o.status.Starting = true },
			state:  Running, note: "has just started, and the API server has not reached its webhooks yet; look again in half a minute",
		},
		"never ready": {
			change: func(o, _ *observation) { o.status.Unready = "no serving certificate yet" },
			state:  Down, problem: "is not ready: no serving certificate yet; look at its pods",
		},
		"enforce that cannot act": {
			change: func(o, _ *observation) { o.status.Warnings = []string{"no resolvers"} }, state: Running, note: "no resolvers",
		},
		"a pause without the label": {
			change: func(o, _ *observation) {
				o.unlabelled = []corev1.ConfigMap{{}, {ObjectMeta: metav1.ObjectMeta{Name: "99-local"}, Data: map[string]string{"policy.yaml": "paused: true"}}}
			},
			state: Running, note: `ConfigMap 99-local has a policy.yaml, which is ignored until it has the label certfence.io/policy: "true"`,
		},
		"an override for the early members": {state: Running, change: func(o, theirs *observation) {
			o.status.Sources = append(o.status.Sources, stored.Source{Name: "00-early", Digest: "enforcing", Propagated: true})
			theirs.status.Sources = append(theirs.status.Sources, stored.Source{Name: "00-early", Digest: "empty", Propagated: true})
		}},
		"the first release": {change: func(o, _ *observation) { o.status = nil }, state: Running, note: silent},
		"the first release, with no election": {
			change: func(o, _ *observation) {
				o.lease, o.status, o.validating.ManagedFields = nil, nil, []metav1.ManagedFieldsEntry{{Manager: "certfence"}}
			},
			state: Unknown, note: "has no Lease in namespace certfence: it runs an older version without --leader-elect, " +
				"or in another namespace; give that as --policy-namespace",
		},
		"downgraded": {change: func(o, _ *observation) { o.status.Leader = "b" }, state: Running, note: silent},
		"a new leader": {state: Running, change: func(o, _ *observation) {
			o.status.Leader, o.lease.Spec.AcquireTime = "b", ago(time.Second)
		}},
		"older": {
			change: func(o, _ *observation) { o.status.Version = "v0.9.0" },
			state:  Running, note: "runs 0.9.0, which is older than the fleet's newest, 0.10.0",
		},
		"a development build": {change: func(o, _ *observation) { o.status.Version = "(devel)" }, state: Running},
		"an invalid policy": {
			change: func(o, _ *observation) { o.status.Sources[0] = stored.Source{Name: "00-fleet", Error: "a typo"} },
			state:  Running, problem: "policy 00-fleet is invalid: a typo",
		},
		"no fleet policy": {
			change: func(o, _ *observation) { o.status.Sources = nil },
			state:  Running, problem: "has not received the fleet's policy: it has no 00-fleet" + undelivered,
		},
		"no fleet policy, which has another name": {
			change: func(o, theirs *observation) { o.status.Sources, theirs.status.Sources[0].Name = nil, "all" },
			state:  Running, problem: "has not received the fleet's policy: it has no all" + undelivered,
		},
		"a stale fleet policy": {
			change: func(o, _ *observation) {
				o.status.Sources[0].Digest, o.status.Sources[0].Changed = "old", ago(2*time.Hour).Time
			},
			state: Running, problem: "has not received the fleet's policy: its 00-fleet is not the control plane's latest" + undelivered,
		},
		"a fleet policy of its own": {
			change: func(o, _ *observation) {
				o.status.Sources[0] = stored.Source{Name: "00-fleet", Digest: "own", Changed: noon}
			},
			state: Running, problem: "has not received the fleet's policy: its 00-fleet is not the control plane's latest" + undelivered,
		},
		"an override": {
			change: func(o, _ *observation) { o.status.Sources[0].Digest = "overridden" },
			state:  Running, note: "its 00-fleet differs from the control plane's, as after an override",
		},
		"policies for other members, and local ones": {state: Running, change: func(o, theirs *observation) {
			o.status.Sources = append(o.status.Sources, stored.Source{Name: "99-local", Digest: "ours"})
			theirs.status.Sources = append(theirs.status.Sources,
				stored.Source{Name: "00-early", Propagated: true}, stored.Source{Name: "99-local", Digest: "theirs"})
		}},
		"exemptions": {
			change: func(o, _ *observation) {
				o.status.Policy.Exemptions = []policy.Exemption{
					{Until: "2030-01-19"}, {Until: "2030-03-01"}, {Namespaces: []string{"blog"}},
					{Namespaces: []string{"shop"}, Until: "2030-01-31", Why: "migration"},
				}
			},
			state: Running, note: "the exemption of shop (migration) ends at 2030-02-01 00:00 UTC",
		},
		"a contradiction": {
			change: func(o, _ *observation) { o.status.Contradicted = 1 },
			state:  Running, note: "1 Certificate issued although certfence said that it could not; " +
				"read the VerdictContradicted Events before you enforce",
		},
	} {
		member, controlPlane := healthy(policy.Member), healthy(policy.ControlPlane)
		test.change(member, controlPlane)
		c := fleetOf(controlPlane, member).Clusters[1]
		got := []string{string(c.State), strings.Join(c.Problems, "\n"), strings.Join(c.Notes, "\n")}
		if diff := cmp.Diff([]string{string(test.state), test.problem, test.note}, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestText(t *testing.T) {
	t.Setenv("COLUMNS", "")
	east, north, west := healthy(policy.Member), healthy(policy.Member), healthy(policy.Member)
	east.status.Held, east.status.Rejected = 2, 96
	north.lease.Spec.RenewTime = ago(5 * time.Minute)
	west.status.PolicyHash, west.status.Policy.Paused = "ba9876543210", true
	west.status.Policy.Topology.OwnerFallback = new(false)
	west.status.Policy.Exemptions = []policy.Exemption{{Namespaces: []string{"123"}, Why: "\x1b[2J"}, {Why: "\x7f"}}
	west.status.Sources = append(west.status.Sources, stored.Source{Name: "99-local"})

	var text strings.Builder
	printer := cli.NewPrinter(&text)
	fleetOf(healthy(policy.ControlPlane), east, north, west).print(printer)
	if err := printer.Flush(); err != nil {
		t.Fatal(err)
	}
	const want = `CLUSTER  STATE    VERSION  TOPOLOGY  PREFLIGHT  POLICY        HELD  REJECTED  CONTRADICTED
karmada  running  0.10.0   n/a       audit      0123456789ab  0     0         0
east     running  0.10.0   audit     n/a        0123456789ab  2     96        0
north    down     0.10.0   -         -          -             -     -         -
west     running  0.10.0   paused    n/a        ba9876543210  0     0         0

✗ north: has had no leader for 5m, so the API server admits everything unchecked; look at its pods

Policy 0123456789ab, from 00-fleet, on karmada, east
  topology: {mode: audit, action: reject, scope: shim}
  preflight: {mode: audit, budget: 1s, holdRenewals: false}

Policy ba9876543210, from 00-fleet + 99-local, on west
  paused: true
  topology: {mode: audit, action: reject, scope: shim, ownerFallback: false}
  preflight: {mode: audit, budget: 1s, holdRenewals: false}
  exemptions:
  - {namespaces: ["123"], why: "\e[2J"}
  - {"why":"\x7f"}
`
	if diff := cmp.Diff(want, text.String()); diff != "" {
		t.Error(diff)
	}
}

func readFrom(t *testing.T, handler http.HandlerFunc) *Cluster {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	return Read(t.Context(), &fleet.Cluster{Name: "east", Config: &rest.Config{Host: server.URL}}, "")
}

func TestAProxys404IsNotAnAbsentInstall(t *testing.T) {
	if c := readFrom(t, http.NotFound); c.State != Unknown || c.err == nil {
		t.Errorf("got %+v", c)
	}
}

func TestReadGoesByTheServersClockAndTheRegisteredNamespace(t *testing.T) {
	seen := healthy(policy.Member)
	seen.validating.Webhooks = []admissionv1.ValidatingWebhook{{
		ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "guard"}},
	}}
	const admission = "/apis/admissionregistration.k8s.io/v1/"
	objects := map[string]any{
		admission + "mutatingwebhookconfigurations/certfence":            seen.mutating,
		admission + "validatingwebhookconfigurations/certfence":          seen.validating,
		"/apis/coordination.k8s.io/v1/namespaces/guard/leases/certfence": seen.lease,
		"/api/v1/namespaces/guard/configmaps":                            corev1.ConfigMapList{},
		"/api/v1/namespaces/guard/configmaps/certfence-status":           json.RawMessage(`{"data": {"status.json": "{\"leader\": \"a\", \"held\": 3, \"novelty\": 1}"}}`),
	}
	for date, want := range map[time.Time]State{noon: Running, noon.Add(time.Minute): Down} {
		var asked []string
		c := readFrom(t, func(out http.ResponseWriter, in *http.Request) {
			asked = append(asked, in.URL.Path)
			out.Header().Set("Date", date.Format(http.TimeFormat))
			out.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(out).Encode(objects[in.URL.Path])
		})
		if c.State != want || c.Published == nil || c.Held != 3 {
			t.Errorf("at %s: got %+v, want it %s with 3 held", date, c, want)
		}
		if len(asked) != len(objects) || slices.ContainsFunc(asked, func(path string) bool { return objects[path] == nil }) {
			t.Errorf("asked for %q", asked)
		}
	}
}

func TestReadFollowsTheLeadersRegistrationName(t *testing.T) {
	seen := healthy(policy.Member)
	const admission = "/apis/admissionregistration.k8s.io/v1/"
	objects := map[string]any{
		admission + "mutatingwebhookconfigurations/guard":                    seen.mutating,
		admission + "validatingwebhookconfigurations/guard":                  seen.validating,
		"/apis/coordination.k8s.io/v1/namespaces/certfence/leases/certfence": seen.lease,
		"/api/v1/namespaces/certfence/configmaps/certfence-status": corev1.ConfigMap{
			Data: map[string]string{stored.StatusKey: `{"leader": "a", "registration": "guard", "watchesSecrets": true}`},
		},
	}
	c := readFrom(t, func(out http.ResponseWriter, in *http.Request) {
		out.Header().Set("Date", noon.Format(http.TimeFormat))
		out.Header().Set("Content-Type", "application/json")
		object, found := objects[in.URL.Path]
		if !found {
			refusal := apierrors.NewNotFound(schema.GroupResource{}, path.Base(in.URL.Path)).Status()
			if in.URL.Query().Has("labelSelector") {
				refusal = apierrors.NewForbidden(schema.GroupResource{}, "", nil).Status()
			}
			refusal.APIVersion, refusal.Kind = "v1", "Status"
			out.WriteHeader(int(refusal.Code))
			object = refusal
		}
		_ = json.NewEncoder(out).Encode(object)
	})
	if c.State != Running || len(c.Problems)+len(c.Notes) > 0 {
		t.Errorf("got %+v", c)
	}
}
