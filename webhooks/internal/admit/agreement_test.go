//go:build integration

package admit_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/casefile"
)

// TestCommandsAndWebhooksAgree takes each cluster of each case, and holds scan, explain and the handlers to what
// check says of it. The commands are the built binary. A store stands in for the handlers' API server.
func TestCommandsAndWebhooksAgree(t *testing.T) {
	casefile.Each(t, "../../../test/cases", func(t *testing.T, c casefile.Case) {
		// A repository is no cluster: only check reads templates, patches and placeholders.
		if strings.Contains(t.Name(), "/repo-") || strings.Contains(t.Name(), "/tree-") {
			return
		}
		clusters := 0
		for name, text := range c.Sections {
			// check takes a shim for granted, while scan sees that an operator writes that control plane's Certificates.
			operated := name == "control-plane.yaml" && strings.HasSuffix(t.Name(), "/origin-fix-blocked-by-shared-wildcard")
			if filepath.Ext(name) == ".yaml" && name != "policy.yaml" && !operated {
				clusters++
				agreeOn(t, c, filepath.Join(c.Dir, name), storeOf(t, text))
			}
		}
		if clusters == 0 {
			t.Error("the case has no cluster")
		}
	})
}

type scanReport struct {
	Clusters []struct{ Role policy.Role }
	Causes   []struct {
		finding.Finding
		Findings []struct {
			Namespace, Certificate string
			Action                 policy.Action
		}
	}
}

type link struct {
	finding.Finding
	Links []link
}

func (l link) shows(reasons []finding.Reason) bool {
	return (l.Verdict.WorseThan(finding.Unknown) && slices.Contains(reasons, l.Reason)) ||
		slices.ContainsFunc(l.Links, func(next link) bool { return next.shows(reasons) })
}

func agreeOn(t *testing.T, c casefile.Case, path string, store *cluster.Store) {
	t.Helper()
	// Unless a dump holds a Secret and an Ingress, it is not taken to have them all, as check's files are.
	const unrelated = `{apiVersion: v1, kind: Secret, metadata: {name: unrelated}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: unrelated}}`
	extra, dump := filepath.Join(t.TempDir(), "extra.yaml"), strings.TrimSuffix(filepath.Base(path), ".yaml")+"="
	if err := os.WriteFile(extra, []byte(unrelated), 0o600); err != nil {
		t.Fatal(err)
	}
	scanned := run[scanReport](t, c, "scan", "-f", dump+path, "-f", dump+extra)
	role := scanned.Clusters[0].Role
	r := newRig(t, role, "")
	r.policy = policy.Merge(must(policy.Parse(c.Sections["policy.yaml"])))
	r.policy.Preflight.Resolvers, r.policy.Preflight.Budget = c.Resolvers, "3s"
	r.webhooks.View = func(context.Context) *cluster.View { return store.View() }

	subjects := engine.Subjects(store)
	for _, checked := range run[struct{ Results []engine.Result }](t, c, "check", "--role", string(role), "-f", path).Results {
		name, failures := checked.Namespace+"/"+checked.Name, failuresOf(checked)
		if role == policy.ControlPlane && len(failures) > 0 {
			failures = append(failures, finding.SecretTaken) // which scan puts first, and check does not look for there
		}
		listed := false
		for _, cause := range scanned.Causes {
			for _, f := range cause.Findings {
				if f.Namespace != checked.Namespace || f.Certificate != checked.Name {
					continue
				}
				listed = listed || (cause.Verdict == finding.Fail && slices.Contains(failures, cause.Reason))
				if f.Action != checked.Action {
					t.Errorf("%s: scan would %s, and check would %s", name, f.Action, checked.Action)
				}
			}
		}
		if len(failures) > 0 && !listed {
			t.Errorf("%s: check fails it for %v, and scan does not: %+v", name, failures, scanned.Causes)
		}
		if len(failures) > 0 {
			explained := run[struct{ Chain []link }](t, c, "explain", name, "-f", dump+path, "-f", dump+extra)
			if !(link{Links: explained.Chain}).shows(failures) {
				t.Errorf("%s: check fails it for %v, and explain does not", name, failures)
			}
		}

		// What the shim never submits, no webhook sees.
		ofName := slices.DeleteFunc(slices.Clone(subjects), func(s engine.Subject) bool { return client.ObjectKeyFromObject(s.Certificate).String() != name })
		if !slices.ContainsFunc(ofName, engine.Subject.Refused) {
			r.expectToCarryOut(checked, ofName[0].Certificate, store)
		}
	}
}

func failuresOf(result engine.Result) (reasons []finding.Reason) {
	for _, decision := range []*engine.Decision{result.Topology, result.Preflight} {
		if decision != nil && decision.Verdict == finding.Fail {
			reasons = append(reasons, decision.Reason)
		}
	}
	return reasons
}

// expectToCarryOut submits the Certificate and its Order, and compares the audit annotations with check's result.
func (r *rig) expectToCarryOut(checked engine.Result, cert *cmapi.Certificate, store *cluster.Store) {
	r.t.Helper()
	cert = cert.DeepCopy()
	cert.UID = cmp.Or(cert.UID, "certificate")
	given := creation(cluster.Certificate, cert)
	stored := r.mutated(given)
	validation := r.send(r.validate, stored)

	if want := checked.Topology; want != nil && want.Verdict.WorseThan(finding.Unknown) {
		got := validation.AuditAnnotations["topology-reason"] + validation.AuditAnnotations["topology-action"]
		// The webhook says nothing of a Certificate that no shim made, unless the scope is all.
		silent := r.policy.Paused || (r.policy.Topology.Scope != policy.ScopeAll && certmanager.ShimOf(cert, store.View()) == "")
		if !silent && got != string(want.Reason)+string(want.Action) {
			r.t.Errorf("%s: the webhook gives %q, and check %s and %s", cert.Name, got, want.Reason, want.Action)
		}
	}
	// A command waits for a silent resolver, and a webhook does not.
	if want, got := checked.Preflight, finding.Reason(reasonOn(stored)); want != nil && got != want.Reason && got != finding.Pending {
		r.t.Errorf("%s: the webhook annotates %s, and check gives %s", cert.Name, got, want.Reason)
	}

	if slices.Contains(failuresOf(checked), finding.InvalidRequest) {
		return // cert-manager makes no Order
	}
	cert = objectOf[cmapi.Certificate](stored)
	request := &cmapi.CertificateRequest{ObjectMeta: childOf(cluster.Certificate, cert)}
	store.Add(cert, request)
	order := &cmacme.Order{ObjectMeta: childOf(cluster.CertificateRequest, request), Spec: cmacme.OrderSpec{
		IssuerRef: cert.Spec.IssuerRef, CommonName: cert.Spec.CommonName, DNSNames: cert.Spec.DNSNames, IPAddresses: cert.Spec.IPAddresses,
	}}
	stops := func(decision *engine.Decision, mode policy.Mode) bool {
		return mode == policy.Enforce && decision != nil && (decision.Action == policy.Hold || decision.Action == policy.Reject)
	}
	want := stops(checked.Topology, r.policy.Topology.Mode) || stops(checked.Preflight, r.policy.Preflight.Mode)
	if denied := !r.send(r.validate, r.mutated(creation(cluster.Order, order))).Allowed; denied != want {
		r.t.Errorf("%s: its Order is denied: %t; check foretold %t", cert.Name, denied, want)
	}
}

func childOf(kind cluster.Kind, parent client.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: parent.GetNamespace(), Name: parent.GetName() + "-next", UID: parent.GetUID() + "-next",
		Labels: parent.GetLabels(), Annotations: parent.GetAnnotations(),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(parent, kind.GroupVersionKind())},
	}
}

func creation(kind cluster.Kind, object client.Object) *admissionv1.AdmissionRequest {
	return &admissionv1.AdmissionRequest{
		UID: "review", Kind: metav1.GroupVersionKind(kind.GroupVersionKind()), Operation: admissionv1.Create,
		Namespace: object.GetNamespace(), Object: runtime.RawExtension{Raw: must(json.Marshal(object))},
	}
}

func run[Report any](t *testing.T, c casefile.Case, args ...string) (report Report) {
	t.Helper()
	// A Fail is an exit status too, so only the lack of a report is an error.
	output, runErr := exec.CommandContext(t.Context(), "../../../bin/certfence", append(args, c.Flags()...)...).Output()
	if err := json.Unmarshal(output, &report); err != nil {
		t.Fatalf("%v gave no report: %v", args, errors.Join(runErr, err))
	}
	return report
}

func storeOf(t *testing.T, manifests string) *cluster.Store {
	t.Helper()
	store := &cluster.Store{}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifests)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return store
		}
		header := fromYAML[metav1.TypeMeta]("%s", must(document, err))
		if kind := cluster.Kind(header.Kind); slices.Contains(kind.APIVersions(), header.APIVersion) {
			object := kind.New()
			if err := yaml.Unmarshal(document, object); err != nil {
				t.Fatal(err)
			}
			store.Add(object)
		}
	}
}
