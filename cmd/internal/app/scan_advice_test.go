package app_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

// advice runs scan, and returns a line for each cause with its advice and messages.
func (w *world) advice(t *testing.T) (text string) {
	t.Helper()
	var report struct {
		Causes []struct {
			Verdict, Reason, Who, Advice string
			Findings                     []struct{ Message string }
		}
	}
	w.decode(t, &report, "scan")
	for _, c := range report.Causes {
		text += fmt.Sprintf("%s %s %s: %s %v\n", c.Verdict, c.Reason, c.Who, c.Advice, c.Findings)
	}
	return text
}

// annotateOnMember has the issuer annotation on the member's copy alone, where one field manager has written.
func (w *world) annotateOnMember(manager, fields string) {
	w.template().Annotations, w.gateway.Annotations[workv1alpha2.ManagedAnnotation] = nil, workv1alpha2.WorkNameAnnotation
	w.gateway.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: manager, FieldsV1: metav1.NewFieldsV1(fields)}}
}

func TestScanSaysWhatEndsADuplicate(t *testing.T) {
	const runFix = `run "certfence fix"`
	for name, tt := range map[string]struct {
		change func(*world)
		want   string
	}{
		"the control plane has the annotation": {
			func(*world) {}, "the issuer annotation of Gateway shop/web comes from the control plane; " + runFix,
		},
		"a cloned Secret is served too": {
			func(w *world) { w.addWildcard() }, "solves web.proxy.example.net through Gateway edge/public, which this cluster does not have " +
				"(namespace edge has no Gateways); the issuer annotation of Gateway shop/web comes from the control plane; " + runFix,
		},
		"the control plane asks for the cloned Secret too": {
			func(w *world) {
				_, cert := w.addWildcard()
				w.controlPlane = append(w.controlPlane, ready(cert.DeepCopy()), work("Secret", cert.Name))
			}, runFix,
		},
		"the dump leaves the cloned Secret out": {
			func(w *world) {
				clone, cert := w.addWildcard()
				cert.Status.Conditions = []cmapi.CertificateCondition{{Type: "Ready", Status: cmmeta.ConditionFalse, Reason: "IncorrectIssuer"}}
				w.remove(clone, w.delivered, w.otherSecret)
			},
			`the dump does not show what does; make the dump with "certfence dump"`,
		},
		"an override adds it": {
			(*world).annotateByOverride,
			"platform: stop OverridePolicy shop/edge-issuer from adding the annotation cert-manager.io/cluster-issuer",
		},
		"a controller on the member adds it": {
			func(w *world) {
				w.annotateOnMember("annotator", `{"f:metadata":{"f:annotations":{"f:cert-manager.io/cluster-issuer":{}}}}`)
			},
			`stop the field manager "annotator" on the member from adding the annotation cert-manager.io/cluster-issuer`,
		},
		"a mutation on the member adds it": {
			func(w *world) { w.annotateOnMember("karmada-controller-manager", `{"f:spec":{}}`) },
			"stop a mutating webhook or admission policy on the member from adding",
		},
		"it is off already": {
			func(w *world) { delete(w.gateway.Annotations, cmapi.IngressClusterIssuerNameAnnotationKey) },
			"Gateway shop/web no longer asks for it; " + runFix,
		},
		"the Secret is not propagated": {
			func(w *world) { w.remove(w.secretWork, w.delivered) },
			"comes from the control plane; the control plane issues Secret shop/shop-example-com for Gateway shop/web, but nothing",
		},
		"its Secret has arrived, and the issuer is said to be solved externally": {
			func(w *world) { w.setPolicy("topology: {externallySolvedIssuers: [ClusterIssuer/acme]}") },
			"comes from the control plane; " + runFix,
		},
		"the Gateway could solve it itself": {
			func(w *world) {
				w.gateway.Spec.Listeners = append(w.gateway.Spec.Listeners, lab.HTTPListener())
				solver := w.challenge.Spec.Solver.DeepCopy()
				route := solver.HTTP01.GatewayHTTPRoute
				route.ParentRefs, w.challenge.Spec.Solver = append(route.ParentRefs, gwapi.ParentReference{Name: "web"}), *solver
			},
			"comes from the control plane; " + runFix,
		},
		"the issuer is said to be solved externally": {
			func(w *world) {
				w.remove(w.delivered)
				w.setPolicy("topology: {externallySolvedIssuers: [ClusterIssuer/acme]}")
			},
			"Fail GatewayNotFound platform: these are issued elsewhere too; " + runFix,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			tt.change(w)
			advice := w.advice(t)
			mentions(t, advice, tt.want)
			plan, _ := w.run(t, "fix")
			if recommended, acts := strings.Contains(advice, runFix), strings.Contains(plan, "Plan:"); recommended != acts {
				t.Errorf("scan says:\n%sbut fix says:\n%s", advice, plan)
			}
			if regexp.MustCompile(`topology.redirect|create the (solver|Gateway)|Overwrite`).MatchString(advice) {
				t.Errorf("the advice would have the member issue over the Secret:\n%s", advice)
			}
		})
	}
}

func TestAMemberAloneShowsWhatEndsADuplicate(t *testing.T) {
	for want, change := range map[string]func(*world){
		`the field manager \"annotator\" on the member`: func(w *world) {
			w.annotateOnMember("annotator", `{"f:metadata":{"f:annotations":{"f:cert-manager.io/cluster-issuer":{}}}}`)
		},
		"the control plane's Gateway or an override policy": func(w *world) {
			w.remove(w.delivered, w.otherSecret) // so that only the status shows the Secret
			ready(w.copied)
		},
	} {
		w := newWorld()
		change(w)
		report, _, _ := certfence(t, "scan", "-o", "json", "-f", writeDump(t, "east.json", w.east), "--resolver", serveZone(t, w.zone).Addr())
		mentions(t, report, "the issuer annotation of Gateway shop/web comes from "+want, "take the issuer annotation off")
	}
}

func TestAnOperatorsFleetIsHealthyOnceFixed(t *testing.T) {
	w := newWorld()
	clone, _ := w.addWildcard()
	w.applyFix()
	w.east, w.issued.ManagedFields[0].Manager = append(w.east, clone), "operator"
	w.zone += "\nweb.proxy.example.net. A " + lab.EdgeAddress
	if advice := w.advice(t); advice != "" {
		t.Errorf("scan says:\n%s", advice)
	}

	w.remove(clone)
	mentions(t, w.advice(t), "issue it on the control plane and propagate it, or see why its copier has not made it")

	// With no Secrets to read, the policy shows that the name is the platform's own.
	w.remove(w.delivered, w.otherSecret)
	w.setPolicy(`preflight: {edge: {hostnames: ["*.proxy.example.net"]}}`)
	if advice := w.advice(t); advice != "" {
		t.Errorf("without Secrets, scan says:\n%s", advice)
	}
}

func TestAFaultInThePlatformsOwnDNSIsThePlatforms(t *testing.T) {
	const own = "\nweb.proxy.example.net. "
	for reason, records := range map[string]string{
		"DanglingCNAME": "",
		"CAAForbids":    own + "A " + lab.EdgeAddress + own + `CAA 0 issue "other.example"`,
	} {
		w := newWorld()
		w.addWildcard()
		w.applyFix()
		w.unissue()
		w.zone = hostname + ". CNAME web.proxy.example.net." + records
		w.setPolicy(`preflight: {edge: {hostnames: ["*.proxy.example.net"]}}`)
		mentions(t, w.advice(t), "Fail "+reason+" platform: correct the DNS of the platform's own names")
	}
}

func TestScanNamesTheOverrideThatKeepsAMemberFromIssuing(t *testing.T) {
	const removes = "Fail SecretNotIssued platform: "
	for name, tt := range map[string]struct {
		change func(*world, *policyv1alpha1.OverridePolicy)
		want   string
	}{
		"it was written for an earlier Gateway": {
			func(w *world, p *policyv1alpha1.OverridePolicy) {
				p.CreationTimestamp, w.template().CreationTimestamp = metav1.Unix(1, 0), metav1.Unix(2, 0)
			},
			"that override was written for an earlier Gateway of this name, so delete it",
		},
		"only the member has the issuer": {
			func(w *world, _ *policyv1alpha1.OverridePolicy) { w.issued.Spec.IssuerRef.Name = "local" },
			"if this member is to issue it, stop that override",
		},
		"the control plane has no Certificate": {
			func(w *world, _ *policyv1alpha1.OverridePolicy) { w.remove(w.issued) }, "if this member is to issue it, stop that override",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.applyFix()
			w.remove(w.secretWork, w.delivered)
			tt.change(w, w.addOwnOverride("web"))
			advice := w.advice(t)
			mentions(t, advice, removes, "OverridePolicy shop/certfence-gateway-web takes the issuer annotation off Gateway shop/web", tt.want)
			if strings.Contains(advice, "SecretNotPropagated") {
				t.Errorf("scan blames propagation:\n%s", advice)
			}
		})
	}
}

func TestAFaultInAnOperatorsObjectIsThePlatforms(t *testing.T) {
	operator := lab.Gateway(namespace, "owner")
	for name, tt := range map[string]struct {
		// change makes a fault, and returns the object that has it.
		change func(*world) client.Object
		reason string
	}{
		"a Certificate": {
			func(w *world) client.Object {
				cert := lab.Certificate(namespace, w.issuer, hostname)
				cert.Name, cert.Spec.SecretName, cert.Spec.CommonName = "second", "second", "other.example.com"
				w.controlPlane = append(w.controlPlane, cert)
				return cert
			}, "InvalidRequest",
		},
		"a Gateway's original": {
			func(w *world) client.Object {
				w.remove(w.issued, w.delivered, w.secretWork)
				w.gateway.Annotations["certmanager.io/cluster-issuer"], w.template().Annotations = "acme", nil
				return w.template()
			}, "SecretNotIssued",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.applyFix()
			object := tt.change(w)
			mentions(t, w.advice(t), tt.reason+" tenant:")
			controlledBy(operator, object)
			mentions(t, w.advice(t), tt.reason+" platform:")
		})
	}
}

func TestAdviceFitsASolverWithNoPod(t *testing.T) {
	w := newWorld()
	w.applyFix()
	w.unissue()
	i := slices.IndexFunc(w.controlPlane, func(object client.Object) bool { return kindOf(object).Kind == "Challenge" })
	w.controlPlane[i].(*cmacme.Challenge).Status.Reason = "Waiting for HTTP-01 challenge propagation: wrong status code '503', expected '200'"
	advice := w.advice(t)
	mentions(t, advice, "check that it has made a route for this one, and that the route has reached the edge")
	if strings.Contains(advice, "Pod") {
		t.Errorf("no Pod runs on the control plane:\n%s", advice)
	}
}
