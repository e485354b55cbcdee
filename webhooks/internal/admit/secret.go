package admit

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/metrics"
)

// A secretReview is the review of a Secret's update. It has no field for a private key.
type secretReview struct {
	Request struct {
		Object    publicSecret `json:"object"`
		OldObject publicSecret `json:"oldObject"`
	} `json:"request"`
}

type publicSecret struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Data     struct {
		Certificate []byte `json:"tls.crt"`
	} `json:"data"`
}

// validateSecret keeps cert-manager from overwriting a copy. It repeats the
// registration's match conditions, so that a wider registration denies nothing more.
func (a *admission) validateSecret(ctx context.Context) {
	old, next := &a.secret.Request.OldObject, &a.secret.Request.Object
	if a.Options.FieldManager != certmanager.SecretManager || bytes.Equal(old.Data.Certificate, next.Data.Certificate) {
		return
	}
	view := a.webhooks.View(ctx)
	cert := writerOf(next.Metadata, view)
	if err := view.Err(); err != nil {
		a.failOpen(metrics.NotSynced, certmanager.Unreadable(err).String())
		return
	}
	secret := &corev1.Secret{ObjectMeta: old.Metadata, Data: map[string][]byte{corev1.TLSCertKey: old.Data.Certificate}}
	checked, replaces := a.engine.EvaluateOverwrite(
		engine.Overwrite{Certificate: cert, Secret: secret, New: next.Data.Certificate})
	if !checked.Found() {
		return
	}
	if replaces && !a.DryRun {
		switch err := a.recordReplacement(ctx, cert, secret); {
		case apierrors.IsConflict(err):
			// The newer Certificate may have another replica's record. cert-manager retries within seconds.
			a.deny(checked.Cause.String())
			return
		case client.IgnoreNotFound(err) != nil:
			a.webhooks.Auditor.Log.Error(err, "cannot record that a copy is replaced",
				"namespace", cert.Namespace, "certificate", cert.Name)
		}
	}
	if checked.Does != policy.Allow {
		a.deny(checked.Cause.String())
	}
	a.report(audit.Record{
		CheckResult: checked, Check: policy.TopologyCheck, Kind: cluster.Secret, Certificate: cert, DryRun: a.DryRun,
	})
}

// writerOf returns the Certificate that cert-manager writes the Secret for.
// If that has just been deleted, it returns what the Secret's annotations say of it.
func writerOf(secret metav1.ObjectMeta, view *cluster.View) *cmapi.Certificate {
	name := cmp.Or(secret.Annotations[cmapi.CertificateNameKey], secret.Name)
	if cert := cluster.Get[*cmapi.Certificate](view, secret.Namespace, name); cert != nil {
		return cert
	}
	return &cmapi.Certificate{
		ObjectMeta: metav1.ObjectMeta{Namespace: secret.Namespace, Name: name},
		Spec: cmapi.CertificateSpec{
			SecretName: secret.Name,
			DNSNames:   strings.Split(secret.Annotations[cmapi.AltNamesAnnotationKey], ","),
			IssuerRef: cmmeta.IssuerReference{
				Group: secret.Annotations[cmapi.IssuerGroupAnnotationKey],
				Kind:  secret.Annotations[cmapi.IssuerKindAnnotationKey],
				Name:  secret.Annotations[cmapi.IssuerNameAnnotationKey],
			},
		},
	}
}

// recordReplacement fails with a conflict if the Certificate has changed since it was read.
func (a *admission) recordReplacement(ctx context.Context, cert *cmapi.Certificate, secret *corev1.Secret) error {
	if cert.ResourceVersion == "" {
		return nil // it is gone, so it will not write again
	}
	annotated := cert.DeepCopy()
	metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, stored.ReplacedCopyKey, stored.ReplacedCopy(secret))
	change := client.MergeFromWithOptions(cert, client.MergeFromWithOptimisticLock{})
	return a.webhooks.Client.Patch(ctx, annotated, change, client.FieldOwner(stored.FieldManager))
}
