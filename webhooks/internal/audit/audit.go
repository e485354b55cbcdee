// Package audit tells people what certfence decided: in Events, audit
// annotations, admission warnings, metrics and the log. Controllers read none
// of the denials that they get, so this is the only trace.
package audit

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/webhooks/internal/metrics"
)

const maxWarningBytes = 1024

// A Record is a decision on one admission.
type Record struct {
	engine.CheckResult
	Check policy.Check
	// Kind is that of the object under admission: the Certificate, or its request, Order, Challenge or Secret.
	Kind        cluster.Kind
	Certificate *cmapi.Certificate
	// Later is set if this request is admitted, and the action falls on an object of this kind that is yet to come.
	Later  cluster.Kind
	DryRun bool
}

// An Auditor reports decisions.
type Auditor struct {
	Events  interface{ Record(Event) }
	Metrics *metrics.Metrics
	Log     logr.Logger
}

// Decided reports a decision, and adds its traces to the response.
func (a Auditor) Decided(response *admissionv1.AdmissionResponse, r Record) {
	check, action, reason, mode := string(r.Check), string(r.Action), string(r.Cause.Reason), string(r.Mode)
	annotate(response, check+"-action", action)
	annotate(response, check+"-reason", reason)
	annotate(response, check+"-mode", mode)
	a.Log.Info("decision", "check", check, "kind", r.Kind,
		"namespace", r.Certificate.Namespace, "certificate", r.Certificate.Name,
		"verdict", r.Cause.Verdict, "reason", reason, "action", action, "mode", mode, "spared", r.AllowedBecause,
		"heldBecause", r.HeldBecause, "redirectedTo", r.RedirectedTo, "dryRun", r.DryRun, "message", r.Cause.Message)
	if !r.DryRun {
		a.Metrics.Decisions.WithLabelValues(check, string(r.Kind), action, reason, mode).Inc()
	}
	if r.Cause.Verdict != finding.Fail && r.Cause.Verdict != finding.Warn {
		return
	}
	sentence := "certfence " + r.describeAction() + ": " + r.Cause.String()
	if response.Allowed {
		warn(response, sentence)
	}
	if r.DryRun {
		return
	}
	event := r.event(sentence)
	switch {
	case r.Kind == cluster.Certificate && r.Action == policy.Reject:
		// A rejected Certificate never exists, and has another UID at each attempt.
		event.Regarding.UID = ""
		a.record(onOwner(event, r.Certificate))
	case r.Cause.Verdict == finding.Fail:
		a.Tell(event, r.Certificate)
	default:
		a.record(event)
	}
}

// Tell records an Event about a Certificate, and again on its Gateway or Ingress, where its tenant looks.
func (a Auditor) Tell(event Event, cert *cmapi.Certificate) {
	a.record(event)
	if certmanager.ControllerRef(cert) != nil {
		// The Certificate may not have its UID yet, and that must not split the series.
		event.Regarding.UID = ""
		a.record(onOwner(event, cert))
	}
}

// record leaves out an object that is named by generateName, and has no name yet.
func (a Auditor) record(event Event) {
	if event.Regarding.Name != "" {
		a.Events.Record(event)
	}
}

// onOwner moves an Event from a Certificate to its owner, if it has one.
func onOwner(event Event, cert *cmapi.Certificate) Event {
	if owner := certmanager.ControllerRef(cert); owner != nil {
		event.Related = event.Regarding
		event.Regarding = corev1.ObjectReference{
			APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: cert.Namespace, Name: owner.Name, UID: owner.UID,
		}
	}
	return event
}

// FailedOpen reports that a request is admitted unchecked. It makes no Event,
// since the API server may be what failed.
func (a Auditor) FailedOpen(response *admissionv1.AdmissionResponse, cause metrics.FailOpenCause, why string) {
	annotate(response, "fail-open", string(cause))
	warn(response, "certfence admitted this unchecked: "+why)
	a.Metrics.FailOpens.WithLabelValues(string(cause)).Inc()
	a.Log.Info("failed open", "cause", cause, "why", finding.Printable(why, maxWarningBytes))
}

// SurvivePanic keeps a bug in background work from taking the webhooks down. Defer it.
func (a Auditor) SurvivePanic() {
	if cause := recover(); cause != nil {
		a.LogPanic(cause)
	}
}

// LogPanic logs a recovered panic with its stack.
func (a Auditor) LogPanic(cause any) {
	a.Log.Error(fmt.Errorf("%v", cause), "panic", "stack", string(debug.Stack()))
}

func annotate(response *admissionv1.AdmissionResponse, key, value string) {
	if response.AuditAnnotations == nil {
		response.AuditAnnotations = map[string]string{}
	}
	response.AuditAnnotations[key] = value
}

// warn escapes its text because the API server drops a warning that has control characters.
func warn(response *admissionv1.AdmissionResponse, text string) {
	response.Warnings = append(response.Warnings, finding.Printable(text, maxWarningBytes))
}

var pastTense = map[policy.Action]string{
	policy.Allow: "admitted", policy.Reject: "rejected", policy.Hold: "held", policy.Redirect: "redirected",
}

// describeAction says what is done to what, such as "would hold the Order of Certificate shop/web".
func (r Record) describeAction() string {
	verb, kind := pastTense[r.Action], cmp.Or(r.Later, r.Kind)
	switch {
	case r.Action == policy.Allow:
	case r.Mode != policy.Enforce:
		verb = "would " + string(r.Action)
	case r.Later != "":
		verb = "will " + string(r.Action)
	}
	object := "Certificate " + r.Certificate.Namespace + "/" + cmp.Or(r.Certificate.Name, r.Certificate.GenerateName)
	if kind == cluster.Secret {
		object = "the write to the Secret of " + object
	} else if kind != cluster.Certificate {
		object = "the " + string(kind) + " of " + object
	}
	if r.Action == policy.Redirect {
		object += " to " + r.RedirectedTo
	}
	if aside := cmp.Or(r.AllowedBecause, r.HeldBecause); aside != "" {
		object += " (" + aside + ")"
	}
	return verb + " " + object
}

func (r Record) event(note string) Event {
	action := string(r.Action)
	event := Event{
		Regarding: Reference(r.Certificate), Type: corev1.EventTypeWarning,
		Action: strings.ToUpper(action[:1]) + action[1:], Reason: string(r.Cause.Reason),
		Note: note,
	}
	if r.Check == policy.PreflightCheck {
		event.NoteVaries, event.About = true, r.Name
	}
	if r.Action != policy.Allow && r.Mode != policy.Enforce {
		event.Action = "Would" + event.Action
	}
	if r.Exempt {
		event.Type = corev1.EventTypeNormal
	}
	return event
}

// Reference names an object in an Event. It has no resource version, which would split a series.
func Reference(object client.Object) corev1.ObjectReference {
	key := cluster.KeyOf(object)
	apiVersion, kind := key.Kind.GroupVersionKind().ToAPIVersionAndKind()
	return corev1.ObjectReference{
		APIVersion: apiVersion, Kind: kind, Namespace: key.Namespace, Name: key.Name, UID: object.GetUID(),
	}
}
