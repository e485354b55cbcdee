//go:build integration

package config

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/certs"
	"github.com/certfence/certfence/policy/certmanager"
)

func TestOnlyRelevantRequestsReachTheWebhooks(t *testing.T) {
	mutateOnly := []string{"/mutate"}
	for name, checksTopology := range map[string]bool{"member": true, "standalone": true, "control-plane/karmada": false} {
		ifTopology := func(webhooks ...string) []string {
			if checksTopology {
				return webhooks
			}
			return nil
		}
		t.Run(name, func(t *testing.T) {
			install(t, name)
			pointAt(t, serveStandIn(t, startSource(t, certs.Options{})))
			awaitAnswers(t)

			ctx, web := t.Context(), certificate("web")
			order := &cmacme.Order{ObjectMeta: named("web"), Spec: cmacme.OrderSpec{Request: []byte("csr")}}
			challenge := &cmacme.Challenge{ObjectMeta: named("web"), Spec: cmacme.ChallengeSpec{Type: cmacme.ACMEChallengeTypeHTTP01}}
			request := &cmapi.CertificateRequest{ObjectMeta: named("web"), Spec: cmapi.CertificateRequestSpec{Request: []byte("csr")}}
			owned := request.DeepCopy()
			owned.OwnerReferences = []metav1.OwnerReference{{APIVersion: "cert-manager.io/v1", Kind: "Certificate", Name: "web", UID: "web"}}
			create := func(o client.Object) func(client.Client) error {
				return func(c client.Client) error { return c.Create(ctx, o) }
			}
			remove := func(o client.Object) func(client.Client) error {
				return func(c client.Client) error { return c.Delete(ctx, o) }
			}
			patch := func(o client.Object, text string) func(client.Client) error {
				return func(c client.Client) error {
					awaitWatchCache(t, o)
					return c.Patch(ctx, o, client.RawPatch(types.MergePatchType, []byte(text)))
				}
			}
			const annotate = `{"metadata": {"annotations": {"a": "1"}}}`

			for _, step := range []struct {
				name    string
				request func(client.Client) error
				want    []string
			}{
				{"create a Certificate", create(web), bothWebhooks},
				{"change nothing", patch(web, `{}`), nil},
				{"change its spec", patch(web, `{"spec": {"dnsNames": ["www.example.com"]}}`), mutateOnly},
				{"add its first label", patch(web, `{"metadata": {"labels": {"a": "1"}}}`), mutateOnly},
				{"add its first annotation", patch(web, annotate), mutateOnly},
				{"add a finalizer", patch(web, `{"metadata": {"finalizers": ["example.com/wait"]}}`), nil},
				{"remove its last annotation", patch(web, `{"metadata": {"annotations": null}}`), mutateOnly},
				{"write its status", func(c client.Client) error {
					web.Status.Revision = new(1)
					return c.Status().Update(ctx, web)
				}, nil},
				{"delete it", remove(web), nil},
				{"annotate it while it goes", patch(web, annotate), nil},
				{"remove the finalizer", patch(web, `{"metadata": {"finalizers": null}}`), nil},
				{"create a CertificateRequest", create(request), nil},
				{"delete the CertificateRequest", remove(request), nil},
				{"create a Certificate's request", create(owned), ifTopology("/validate")},
				{"delete that one", remove(owned), nil},
				{"create an Order", create(order), append(ifTopology("/mutate"), "/validate")},
				{"annotate the Order", patch(order, annotate), nil},
				{"delete the Order", remove(order), nil},
				{"create a Challenge", create(challenge), ifTopology(bothWebhooks...)},
				{"annotate the Challenge", patch(challenge, annotate), nil},
				{"delete the Challenge", remove(challenge), nil},
			} {
				if got := webhooksCalled(t, step.request); !slices.Equal(got, step.want) {
					t.Errorf("%s: reached %q, want %q", step.name, got, step.want)
				}
			}
		})
	}
}

func TestOnlyAnOverwriteOfACopyCarriesAKeyToTheWebhook(t *testing.T) {
	install(t, "member")
	port := serveStandIn(t, startSource(t, certs.Options{}))
	must(t, admin.Patch(t.Context(), registrations()["/validate"],
		jsonPatch(`{"op": "replace", "path": "/webhooks/1/clientConfig", "value": {"url": "https://127.0.0.1:%d/validate"}}`, port)))
	pointAt(t, port)
	awaitAnswers(t)

	reaches := func(mark certmanager.CopyMark, manager, key string) bool {
		secret := &corev1.Secret{ObjectMeta: named("copy")}
		if mark.Annotation != "" {
			secret.Annotations = map[string]string{mark.Annotation: "set"}
		}
		if mark.Label != "" {
			secret.Labels = map[string]string{mark.Label: "set"}
		}
		if mark.OwnerKind != "" {
			secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: mark.OwnerKind, Name: "a", UID: "a"}}
		}
		must(t, admin.Create(t.Context(), secret))
		defer func() { must(t, admin.Delete(t.Context(), secret)) }()
		awaitWatchCache(t, secret)
		change := applycorev1.Secret(secret.Name, secret.Namespace).WithData(map[string][]byte{key: []byte("new")})
		return len(webhooksCalled(t, func(c client.Client) error { return c.Apply(t.Context(), change, client.FieldOwner(manager)) })) > 0
	}
	for _, mark := range certmanager.CopyMarks {
		if !reaches(mark, certmanager.SecretManager, corev1.TLSCertKey) {
			t.Errorf("the match conditions lack %+v", mark)
		}
	}
	karmada := certmanager.CopyMarks[0]
	for what, reached := range map[string]bool{
		"a Secret with no mark":  reaches(certmanager.CopyMark{}, certmanager.SecretManager, corev1.TLSCertKey),
		"a copy's source":        reaches(certmanager.CopyMark{Annotation: "replicator.v1.mittwald.de/replicate-to"}, certmanager.SecretManager, corev1.TLSCertKey),
		"the copier's own write": reaches(karmada, "karmada-controller-manager", corev1.TLSCertKey),
		"another key":            reaches(karmada, certmanager.SecretManager, "keystore.p12"),
	} {
		if reached {
			t.Errorf("%s reached the webhook", what)
		}
	}
}

func TestTheSecretWebhookCanBeRemoved(t *testing.T) {
	// null is how "helm upgrade --reuse-values" leaves a value that the earlier chart lacked.
	for value, want := range map[string]bool{"true": true, "null": true, "false": false} {
		rendered, err := try("helm", "template", "certfence", root+"/config/chart", "--set", "guardSecrets="+value)
		must(t, err)
		if got := strings.Contains(rendered, "validate-secret.certfence.io"); got != want {
			t.Errorf("with %s, the webhook is there: %t", value, got)
		}
	}
}

// awaitWatchCache keeps the API server from trying a patch on a stale object
// first, which would put a change to admission that is not the one under test.
func awaitWatchCache(t *testing.T, object client.Object) {
	t.Helper()
	key := client.ObjectKeyFromObject(object)
	must(t, admin.Get(t.Context(), key, object))
	must(t, admin.Get(t.Context(), key, object, &client.GetOptions{Raw: &metav1.GetOptions{ResourceVersion: object.GetResourceVersion()}}))
}

func TestControlPlaneRefusesAMembersRegistration(t *testing.T) {
	apply := func(name string) error {
		_, err := try("kubectl", "apply", "--dry-run=server", "-k", root+"/config/"+name)
		return err
	}
	refusesBoth := func(name string) func() error {
		return func() error {
			err := apply(name)
			if err == nil || strings.Count(err.Error(), "would be live on the Karmada control plane") != 2 {
				return errors.Join(errors.New("want both registrations refused"), err)
			}
			return nil
		}
	}

	install(t, "control-plane/karmada")
	eventually(t, 10*time.Second, refusesBoth("member"))
	must(t, refusesBoth("standalone")())
	must(t, apply("control-plane/karmada"))

	for _, registration := range registrations() {
		must(t, admin.Delete(t.Context(), registration))
	}
	must(t, refusesBoth("member")())
}
