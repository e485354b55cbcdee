package attempt

import (
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
)

// DoesNotExist is the reason of cert-manager's Ready condition while there is no Secret. It does not export it.
const DoesNotExist = "DoesNotExist"

// A Certainty answers a question that objects may leave open.
type Certainty int

// The certainties, in rising order.
const (
	No Certainty = iota
	Maybe
	Yes
)

// Copier returns the controller that copies the Certificate's Secret. It finds none where the Secret cannot be read.
func (a *Attempt) Copier() (copier certmanager.Copier, found bool) {
	secret, _ := a.Cluster.Secret(a.Certificate.Namespace, a.Certificate.Spec.SecretName)
	return certmanager.CopierOf(secret)
}

// Duplicate reports whether this is a member's Certificate for something that is issued elsewhere:
// its owner is propagated, or its Secret is known to be a copy.
func (a *Attempt) Duplicate() bool {
	if a.Role == policy.ControlPlane {
		return false
	}
	if a.OwnerPropagated() {
		return true
	}
	// A cluster that Karmada writes to is a member, whatever role it was installed with.
	copier, _ := a.Copier()
	return copier.Certain && (a.Role == policy.Member || copier.Name == certmanager.Karmada)
}

// SecretExists goes by the Certificate's status, and otherwise by the Secret itself.
func (a *Attempt) SecretExists() Certainty {
	if hasCertificate(a.Certificate) {
		return Yes
	}
	secret, known := a.Cluster.Secret(a.Certificate.Namespace, a.Certificate.Spec.SecretName)
	switch {
	case secret != nil:
		return Yes
	case known || ShowsNoSecret(a.Certificate):
		return No
	default:
		return Maybe
	}
}

// listenerSecretMayExist is about a Secret that a listener serves, and that is not the Certificate's.
func (a *Attempt) listenerSecretMayExist(namespace, name string) bool {
	writers := slices.DeleteFunc(a.Cluster.CertificatesOfSecret(namespace, name), func(cert *cmapi.Certificate) bool {
		return cert.Spec.SecretName != name
	})
	if slices.ContainsFunc(writers, showsSecret) {
		return true
	}
	secret, known := a.Cluster.Secret(namespace, name)
	return secret != nil || (!known && !slices.ContainsFunc(writers, ShowsNoSecret))
}

// showsSecret reports whether the Certificate has a certificate in its Secret, or will have a temporary one.
func showsSecret(cert *cmapi.Certificate) bool {
	return hasCertificate(cert) || certmanager.WantsTemporary(cert)
}

func hasCertificate(cert *cmapi.Certificate) bool {
	return cert.Status.NotAfter != nil || certmanager.Condition(cert, cmapi.CertificateConditionReady) != nil
}

// StatusShowsSecret reports whether cert-manager has seen the Secret, whatever it holds.
func StatusShowsSecret(cert *cmapi.Certificate) bool {
	return !ShowsNoSecret(cert) && hasCertificate(cert)
}

// ShowsNoSecret reports whether cert-manager has said that the Secret does not exist.
func ShowsNoSecret(cert *cmapi.Certificate) bool {
	ready := readiness(cert)
	return ready != nil && ready.Status == cmmeta.ConditionFalse && ready.Reason == DoesNotExist
}

// NotReady reports whether the Certificate says that it is not Ready, or has been edited since it said that it was.
func NotReady(cert *cmapi.Certificate) bool {
	ready := readiness(cert)
	if ready == nil {
		return false
	}
	stale := ready.ObservedGeneration != 0 && ready.ObservedGeneration < cert.Generation
	return ready.Status != cmmeta.ConditionTrue || stale
}

func readiness(cert *cmapi.Certificate) *cmapi.CertificateCondition {
	for i, condition := range cert.Status.Conditions {
		if condition.Type == cmapi.CertificateConditionReady {
			return &cert.Status.Conditions[i]
		}
	}
	return nil
}
