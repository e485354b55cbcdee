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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/certs"
)

func TestOnlyRelevantRequestsReachTheWebhooks(t *testing.T) {
	mutateOnly := []string{"/mutate"}
	for name, onChallenge := range map[string][]string{"member": bothWebhooks, "standalone": bothWebhooks, "control-plane/karmada": nil} {
		t.Run(name, func(t *testing.T) {
			install(t, name)
			pointAt(t, serveStandIn(t, startSource(t, certs.Options{})))
			awaitAnswers(t)

			ctx, web := t.Context(), certificate("web")
			order := &cmacme.Order{ObjectMeta: named("web"), Spec: cmacme.OrderSpec{Request: []byte("csr")}}
			challenge := &cmacme.Challenge{ObjectMeta: named("web"), Spec: cmacme.ChallengeSpec{Type: cmacme.ACMEChallengeTypeHTTP01}}
			request := &cmapi.CertificateRequest{ObjectMeta: named("web"), Spec: cmapi.CertificateRequestSpec{Request: []byte("csr")}}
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
				{"create an Order", create(order), []string{"/validate"}},
				{"annotate the Order", patch(order, annotate), nil},
				{"delete the Order", remove(order), nil},
				{"create a Challenge", create(challenge), onChallenge},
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
