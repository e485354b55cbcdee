package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

const (
	// manualRenewals are allowed beside those that a Certificate's age and edits explain.
	manualRenewals = 5
	// manualEdits are allowed beside one an hour. More are a controller's, which fights another.
	manualEdits = 20
)

// reissueLoop finds a Certificate that is issued again and again. It needs no grace, as each attempt is new.
func reissueLoop(i *Issuance) finding.Finding {
	if !i.loops() {
		return finding.Finding{}
	}
	cert := i.Certificate
	cause := cmp.Or(i.loopOfLifetime(), i.loopOfSecret(), i.loopOfSpec())
	if cause == "" && cert.Labels[restoreLabel] != "" {
		return finding.Finding{} // its revision may be older than the object
	}
	if condition := certmanager.Condition(cert, cmapi.CertificateConditionIssuing); cause == "" && condition != nil {
		cause = "cert-manager says: " + Quote(condition.Message) + "; find what else writes the Secret"
	}
	if cause == "" {
		cause = i.pastWriter()
	}
	return finding.ReissueLoop.Because("it is reissued in a loop, and reached revision %d in %s, last at %s: %s",
		*cert.Status.Revision, duration.HumanDuration(i.Now.Sub(cert.CreationTimestamp.Time)),
		finding.Moment(i.lastIssued()), cmp.Or(cause, "the Certificate's Events say what starts each issuance"))
}

// loops reports whether the Certificate has far more revisions than its age explains, and still gains them.
func (i *Issuance) loops() bool {
	cert := i.Certificate
	revision, age := ptr.Deref(cert.Status.Revision, 0), i.Now.Sub(cert.CreationTimestamp.Time)
	if revision <= manualRenewals || cert.CreationTimestamp.IsZero() {
		return false
	}
	interval, _ := renewalInterval(cert)
	edits := min(max(int(cert.Generation)-1, 0), manualEdits+int(age.Hours()))
	if revision <= manualRenewals+edits+3*int(age/interval) {
		return false
	}
	// The revision never falls, so a loop that has ended is told by its last issuance being old, or on schedule.
	mean := age / time.Duration(revision)
	return i.Now.Sub(i.lastIssued()) < min(max(5*mean, time.Hour+backdating), 48*time.Hour) && !i.renewedOnSchedule(interval)
}

// renewalInterval returns how long a certificate should be kept. dueAtOnce is true if cert-manager means to keep it
// for so short a time that nobody can want that, and the interval is then the default one.
func renewalInterval(cert *cmapi.Certificate) (interval time.Duration, dueAtOnce bool) {
	status := cert.Status
	lifetime := ptr.Deref(cert.Spec.Duration, metav1.Duration{Duration: cmapi.DefaultCertificateDuration}).Duration
	if status.NotBefore != nil && status.NotAfter != nil && status.NotAfter.After(status.NotBefore.Time) {
		lifetime = status.NotAfter.Sub(status.NotBefore.Time)
	}
	interval = max(lifetime/3*2, time.Second)
	if status.NotBefore == nil || status.NotAfter == nil || status.RenewalTime == nil {
		return interval, false
	}
	// A CA may date a certificate back by an hour, which then counts as planned.
	if planned := status.RenewalTime.Sub(status.NotBefore.Time); planned > min(interval/12, 2*time.Hour) {
		return planned, false
	}
	return interval, true
}

// lastIssued is when the Certificate last got a certificate or, unless it has stalled or failed, asked for one.
func (i *Issuance) lastIssued() (last time.Time) {
	cert := i.Certificate
	times := []*metav1.Time{cert.Status.NotBefore}
	if request := i.requestOf(*cert.Status.Revision); request != nil {
		times = append(times, &request.CreationTimestamp)
	}
	if issuing := certmanager.Condition(cert, cmapi.CertificateConditionIssuing); issuing != nil &&
		issuing.Reason != "Renewing" && !Failed(cert) && !overdue(i.began(), i.Now) {
		times = append(times, issuing.LastTransitionTime)
	}
	for _, t := range times {
		if t != nil && t.After(last) {
			last = t.Time
		}
	}
	return last
}

// renewedOnSchedule can tell only where cert-manager keeps more than one request.
func (i *Issuance) renewedOnSchedule(interval time.Duration) bool {
	revision := *i.Certificate.Status.Revision
	last, before := i.requestOf(revision), i.requestOf(revision-1)
	return last != nil && before != nil && last.CreationTimestamp.Sub(before.CreationTimestamp.Time) > interval/2
}

func (i *Issuance) requestOf(revision int) *cmapi.CertificateRequest {
	for _, request := range cluster.Owned[*cmapi.CertificateRequest](i.View(), i.Certificate) {
		if revisionOf(request) == revision {
			return request
		}
	}
	return nil
}

// loopOfLifetime finds a certificate that is due for renewal as soon as it is issued.
func (i *Issuance) loopOfLifetime() string {
	status := i.Certificate.Status
	switch _, dueAtOnce := renewalInterval(i.Certificate); {
	case i.arrivesExpired():
		return "the issuer returns certificates that have already expired, as Vault does once its CA has expired; " +
			"renew the CA"
	case dueAtOnce:
		return "the issuer makes it valid for " + duration.HumanDuration(status.NotAfter.Sub(status.NotBefore.Time)) +
			", so it is due for renewal at once; lower renewBefore, or set renewBeforePercentage in its place"
	default:
		return ""
	}
}

func (i *Issuance) arrivesExpired() bool {
	expiry := i.Certificate.Status.NotAfter
	return expiry != nil && !expiry.After(i.lastIssued())
}

// loopOfSecret finds what overwrites or deletes the Secret.
func (i *Issuance) loopOfSecret() string {
	cert, view := i.Certificate, i.View()
	name := cert.Spec.SecretName
	const ownSecret = "; give the Certificate a Secret of its own, or stop that writer"
	for _, other := range view.CertificatesOfSecret(cert.Namespace, name) {
		if other.Name != cert.Name && other.Spec.SecretName == name {
			return "Certificate " + other.Name + " also writes Secret " + name + ownSecret
		}
	}
	for _, key := range []string{"app.kubernetes.io/instance", "argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id"} {
		if template := cert.Spec.SecretTemplate; template != nil && template.Labels[key]+template.Annotations[key] != "" &&
			i.secretIsDeleted() {
			return "its secretTemplate sets " + key + ", by which Argo CD takes the Secret for its own and prunes it; " +
				"take that out of the secretTemplate"
		}
	}
	if secret, _ := view.Secret(cert.Namespace, name); secret != nil {
		writers := otherManagers(secret)
		if copier, found := certmanager.CopierOf(secret); found {
			writers = slices.Insert(writers, 0, copier.Name)
		} else if owner := metav1.GetControllerOfNoCopy(secret); owner != nil && owner.Kind != cmapi.CertificateKind {
			writers = slices.Insert(writers, 0, owner.Kind+" "+owner.Name)
		}
		if len(writers) > 0 {
			return "Secret " + name + " is also written by " + finding.Abridge(writers, 3) + ownSecret
		}
	}
	switch {
	case i.secretIsDeleted():
		return "something deletes Secret " + name + ", such as a GitOps tool that prunes it, or the garbage collector " +
			"if its owner is gone; the audit log names it"
	case i.issuesFor("MissingData"):
		return "something empties Secret " + name + ", such as a chart or a GitOps tool that applies a placeholder; " +
			"take the Secret out of its manifests"
	case i.keyDiffers():
		return "the certificate in Secret " + name + " is not for its key; " +
			"check that the issuer signs the key in the request, and that nothing else writes the Secret"
	default:
		return ""
	}
}

// pastWriter names who else has written to the Secret. cert-manager takes tls.crt and tls.key back
// at each issuance, so between two of them a rival shows only in the other fields.
func (i *Issuance) pastWriter() string {
	if secret, _ := i.View().Secret(i.Certificate.Namespace, i.Certificate.Spec.SecretName); secret != nil {
		for _, entry := range secret.GetManagedFields() {
			if !strings.HasPrefix(entry.Manager, "cert-manager") {
				return "Secret " + secret.GetName() + " is also written by " + entry.Manager +
					"; check whether that replaces the certificate or its key"
			}
		}
	}
	return ""
}

// secretIsDeleted reports whether the Secret is missing, or is much younger than the Certificate.
func (i *Issuance) secretIsDeleted() bool {
	cert := i.Certificate
	secret, known := i.View().Secret(cert.Namespace, cert.Spec.SecretName)
	if secret == nil {
		return known || i.issuesFor("DoesNotExist")
	}
	return i.Now.Sub(secret.GetCreationTimestamp().Time) < i.Now.Sub(cert.CreationTimestamp.Time)/2 &&
		i.lastIssued().Sub(secret.GetCreationTimestamp().Time) < time.Minute
}

func (i *Issuance) keyDiffers() bool { return i.issuesFor("InvalidKeyPair") }

// issuesFor reports whether cert-manager gives this reason for issuing, or for the Certificate not being Ready.
func (i *Issuance) issuesFor(reason string) bool {
	return slices.ContainsFunc(i.Certificate.Status.Conditions, func(c cmapi.CertificateCondition) bool {
		return c.Reason == reason
	})
}

// loopOfSpec finds what keeps a request from matching the Certificate.
func (i *Issuance) loopOfSpec() string {
	cert, controllers := i.Certificate, i.workloads()[certmanager.ControllerProgram]
	switch {
	case int(cert.Generation) > *cert.Status.Revision/2:
		return "its spec keeps changing; leave it to one of " +
			cmp.Or(finding.Abridge(otherManagers(cert), 3), "the controllers that write it")
	case i.issuesFor("RequestChanged"):
		return "each CertificateRequest differs from the Certificate; " +
			"have any mutating webhook or policy change the Certificate, and not the request"
	case len(controllers) > 1 && !controllers[1].Down() && i.Controller().Namespace == "":
		return "cert-manager runs twice, as " + controllers[0].String() + " and " + controllers[1].String() + "; remove one"
	default:
		return ""
	}
}

// otherManagers returns the field managers of an object's data or spec, other than cert-manager's issuing controllers.
// One whose fields are not known is included.
func otherManagers(object metav1.Object) (managers []string) {
	for _, entry := range object.GetManagedFields() {
		writes := entry.FieldsV1 == nil || containsAny(string(entry.FieldsV1.GetRawBytes()), `"f:tls.`, `"f:spec"`)
		if writes && entry.Subresource == "" && !strings.HasPrefix(entry.Manager, "cert-manager-certificates") &&
			!slices.Contains(managers, entry.Manager) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}
