package diagnose

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// Advice says how to stop a shim from asking for a Certificate whose Secret is supplied from elsewhere.
type Advice struct {
	// Source says where the issuer annotation comes from, unless Change does.
	Source string
	// Change is the next thing to do.
	Change string
	// ByFix is true if the command fix would make the change.
	ByFix bool
}

// isDuplicate reports whether a shim asks for a Certificate whose Secret the control plane issues or a copier writes.
func (p *Pass) isDuplicate(cert *cmapi.Certificate) bool {
	if p.isControlPlane() || !p.MadeByShim(cert) {
		return false
	}
	if p.IssuedOnControlPlane(certmanager.SecretOf(cert)) != nil {
		return true
	}
	secret, known := p.View().Secret(cert.Namespace, cert.Spec.SecretName)
	if !known && certmanager.FoundSecret(cert) {
		owner := certmanager.ControllerOf(cert, p.View())
		return owner != nil && certmanager.Propagated(owner)
	}
	_, copied := certmanager.CopierOf(secret)
	return copied
}

// unexcused returns the topology of a duplicate's stuck Challenge as if its issuer were not declared to be
// solved externally. One policy often serves the whole fleet, while only the control plane's Challenges are served.
func (p *Pass) unexcused(subject engine.Subject, outcome finding.Outcome) finding.Outcome {
	cert, challenge := subject.Certificate, subject.Challenge
	if challenge == nil || !p.Policy.Topology.ExternallySolvedIssuers.Match(certmanager.IssuerOf(cert)) ||
		!overdue(challenge.CreationTimestamp.Time, p.Now) || !p.isDuplicate(cert) {
		return outcome
	}
	e, strict := p.Engine, *p.Policy
	strict.Topology.ExternallySolvedIssuers, e.Policy, subject.Only = nil, &strict, policy.TopologyCheck
	if checked := e.EvaluateAll(p.ctx, subject, p.View()).Topology; checked.Verdict == finding.Fail {
		return checked.Outcome
	}
	return outcome
}

// adviseOnDuplicate replaces the advice of a Fail in the topology. That
// would have the Certificate issue here, over the Secret that is supplied.
func (p *Pass) adviseOnDuplicate(cert *cmapi.Certificate, checks *Checks) {
	owner := certmanager.ControllerRef(cert)
	if owner == nil || checks.Topology.Verdict != finding.Fail || checks.Topology.Reason.Is(finding.OfRequest) || p.isControlPlane() {
		return
	}
	if p.Karmada != nil {
		checks.advice = p.Karmada.Advice(cert)
	}
	if checks.advice == nil && p.isDuplicate(cert) {
		checks.advice = p.adviceFromMember(cert, owner.Kind)
	}
	if checks.advice == nil {
		return
	}
	text := checks.advice.Change
	if checks.advice.Source != "" {
		text = checks.advice.Source + "; " + text
	}
	checks.Topology = derive(checks.Topology, func(f finding.Finding) finding.Finding {
		if f.Verdict != finding.Fail {
			return f
		}
		return f.Advising(text)
	})
}

// adviceFromMember goes by the member's objects alone, which do not show an override policy.
func (p *Pass) adviceFromMember(cert *cmapi.Certificate, kind string) *Advice {
	advice := &Advice{
		Change: "take the issuer annotation off this cluster's " + kind + ", since its Secret is supplied from elsewhere",
	}
	owner := certmanager.ControllerOf(cert, p.View())
	if owner == nil || !certmanager.Propagated(owner) {
		return advice
	}
	for _, key := range certmanager.ActiveTriggers(kind, owner) {
		by, _ := AnnotatedOnMember(owner, key)
		advice.Source = "the issuer annotation of " + owner.String() + " comes from " +
			cmp.Or(by, "the control plane's "+kind+" or an override policy, as a scan of the control plane shows")
	}
	return advice
}

// AnnotatedOnMember names what has written an annotation on a member's copy, other than Karmada, or returns "".
// It is certain if Karmada has recorded that it did not send the annotation, and so cannot take it off.
func AnnotatedOnMember(copied metav1.Object, key string) (by string, certain bool) {
	sent, recorded := copied.GetAnnotations()[workv1alpha2.ManagedAnnotation]
	certain = recorded && !slices.Contains(strings.Split(sent, ","), key)
	for _, entry := range copied.GetManagedFields() {
		var fields struct {
			Metadata struct {
				Annotations map[string]struct{} `json:"f:annotations"`
			} `json:"f:metadata"`
		}
		if entry.FieldsV1 == nil || strings.HasPrefix(entry.Manager, "karmada") ||
			json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		if _, owns := fields.Metadata.Annotations["f:"+key]; owns {
			return fmt.Sprintf("the field manager %q on the member", entry.Manager), certain
		}
	}
	switch {
	case !certain:
		return "", false
	case len(copied.GetManagedFields()) > 0: // no manager owns what a mutation adds
		return "a mutating webhook or admission policy on the member", true
	default:
		return "whatever edits the member's copy (its managedFields show that)", true
	}
}
