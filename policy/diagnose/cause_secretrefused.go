package diagnose

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/finding"
)

// secretRefused finds a listener whose controller will not serve a certificate that is there.
func secretRefused(l *Listener) finding.Finding {
	p := l.pass
	refs := meta.FindStatusCondition(l.conditions, string(gwapi.ListenerConditionResolvedRefs))
	if refs == nil || refs.Status != metav1.ConditionFalse || p.isControlPlane() || l.Secret != l.alternatives[0] ||
		(refs.ObservedGeneration != 0 && refs.ObservedGeneration < l.Owner.GetGeneration()) {
		return finding.Finding{}
	}
	since := refs.LastTransitionTime.Time
	for _, name := range l.alternatives {
		// The other rules explain a Secret that is missing, invalid or expired.
		s := p.Secret(name)
		if !s.Parsed || s.Leaf == nil || s.Expired() {
			return finding.Finding{}
		}
		since = later(since, s.writtenAt())
	}
	cure := map[gwapi.ListenerConditionReason]string{
		gwapi.ListenerReasonRefNotPermitted:       "create a ReferenceGrant for it in namespace " + l.Secret.Namespace,
		gwapi.ListenerReasonInvalidCertificateRef: "check that it has the type kubernetes.io/tls, and the certificate's key",
	}[gwapi.ListenerConditionReason(refs.Reason)]
	if cure == "" || !overdue(since, p.Now) {
		return finding.Finding{}
	}
	return finding.SecretRefused.Because("%s does not serve Secret %s (%s); %s",
		l.describe(), l.Secret, Quote(because(refs.Reason, refs.Message)), cure)
}
