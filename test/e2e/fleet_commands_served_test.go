//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/certtest"
	"github.com/certfence/certfence/test/lab"
)

// noApproval stands in for cert-manager's webhook, which refuses an approver that lacks the permission.
const noApproval = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-approval}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [cert-manager.io], apiVersions: [v1], operations: [UPDATE], resources: [certificaterequests/status]}
  validations:
  - expression: "!object.metadata.name.startsWith('unapproved')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-approval}
spec: {policyName: no-approval, validationActions: [Deny]}
`

// testServedFaults has cert-manager and Karmada produce four faults that no check predicts. It stops Karmada.
func (f *fleet) testServedFaults(t *testing.T) {
	must(t, f.Member.ApplyYAML(t.Context(), noApproval))
	namespace := newNamespace(t, f.ControlPlane)
	must(t, f.Propagate(t.Context(), &corev1.Secret{ObjectMeta: lab.Meta(namespace, "")}))
	selfSigned := &cmapi.Issuer{ObjectMeta: lab.Meta(namespace, "self"), Spec: lab.SelfSignedIssuer("").Spec}
	request := func(c *lab.Cluster, issuer cmapi.GenericIssuer, hostname string) *cmapi.Certificate {
		certificate := lab.Certificate(namespace, issuer, hostname)
		create(t, c, certificate)
		return certificate
	}
	create(t, f.ControlPlane, selfSigned.DeepCopy())
	stale := request(f.ControlPlane, selfSigned, "stale.example.com")
	eventually(t, f.delivered(f.Member, namespace, "stale.example.com"))
	must(t, f.StopKarmada(t.Context()))

	root := certtest.Root("ended", time.Now().AddDate(-1, 0, 0), time.Now().Add(-time.Hour))
	ca := &cmapi.Issuer{ObjectMeta: lab.Meta(namespace, "ca")}
	ca.Spec.CA = &cmapi.CAIssuer{SecretName: "ca"}
	create(t, f.Member, selfSigned.DeepCopy(), ca, lab.Gateway(namespace, "web", lab.HTTPSListener("stale.example.com")), &corev1.Secret{
		ObjectMeta: lab.Meta(namespace, "ca"),
		Data:       map[string][]byte{corev1.TLSCertKey: certtest.PEM(root), corev1.TLSPrivateKeyKey: root.KeyPEM()},
	})
	untrusted, looping := request(f.Member, ca, "untrusted.example.com"), request(f.Member, selfSigned, "loop.example.com")
	eventually(t, f.Member.CertificateReady(untrusted), func(ctx context.Context) error {
		if err := issuanceOver(f.Member, looping)(ctx); err != nil || ptr.Deref(looping.Status.Revision, 0) >= 7 {
			return err
		}
		secret := lab.SecretFor(namespace, "loop.example.com")
		must(t, f.Member.Has(secret)(ctx))
		secret.Data[corev1.TLSPrivateKeyKey] = root.KeyPEM()
		metav1.SetMetaDataLabel(&secret.ObjectMeta, "app.kubernetes.io/managed-by", "rival")
		return fmt.Errorf("at revision %d; the overwrite gave %w", *looping.Status.Revision, f.Member.Update(ctx, secret, client.FieldOwner("rival")))
	})
	unapproved := request(f.Member, selfSigned, "unapproved.example.com")
	eventually(t, f.Member.Has(&cmapi.CertificateRequest{ObjectMeta: lab.Meta(namespace, unapproved.Name+"-1")}))
	eventually(t, startRenewal(t, f.ControlPlane, stale))

	// The copy and the approval are still within their grace.
	want := []string{
		"Fail CertificateInUse CAExpiring platform: 2 on member1, 0 slots",
		"Fail RenewalAtRisk ReissueLoop platform: 1 on member1, 0 slots",
	}
	if diff := cmp.Diff(want, f.scan(t, 1, "-n", namespace).causes()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	folder := filepath.Join(t.TempDir(), "dump")
	f.certfence(t, 0, "dump", folder, "-n", namespace, "--resolver", f.lab.DNS.Addr())
	later := []string{"-f", folder, "--at", time.Now().Add(20 * time.Minute).Format(time.RFC3339)}
	report := f.certfence(t, 1, append([]string{"scan"}, later...)...)
	t.Log("\n" + report)
	mentions(t, report, "✗ StaleCopy: 1 Secret on member1", "✗ CAExpiring", "✗ ReissueLoop", "rival", "✗ NotApproved")
	tree := f.certfence(t, 1, append([]string{"explain", "stale.example.com"}, later...)...)
	t.Log("\n" + tree + f.certfence(t, 0, append([]string{"list"}, later...)...))
	mentions(t, tree, "StaleCopy", "✓ Source "+namespace+"/stale-example-com on control-plane")
}
