package app_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

// stick leaves a healthy member, and a control plane whose Challenge has been pending for six days.
func (w *world) stick() *cmacme.Challenge {
	w.mend()
	w.unissue()
	challenge := w.controlPlane[len(w.controlPlane)-1].(*cmacme.Challenge)
	challenge.CreationTimestamp, challenge.Status.Presented = metav1.NewTime(time.Now().Add(-6*24*time.Hour)), true
	return challenge
}

func TestWhatIsStuckIsNeverAllClear(t *testing.T) {
	const leak = `Get "https://bob:hunter2@ca.example.net/dir?token=hunter2": EOF`
	for name, tt := range map[string]struct {
		change      func(*world)
		says, never string
	}{
		"no cause is known": {func(w *world) { w.stick() }, "Unexplained", "5 minutes"},
		"the control plane has lost its solver's Gateway": {
			func(w *world) { w.stick(); w.remove(w.public) }, "GatewayNotFound", "no check fails",
		},
		"a name at a well-known CDN": {
			func(w *world) { w.stick(); w.zone = hostname + ". A 104.16.1.1" }, "Cloudflare", "replace its",
		},
		"credentials in a Challenge's status": {func(w *world) { w.stick().Status.Reason = leak }, "ca.example.net/dir", "hunter2"},
		"credentials in an issuer's status": {
			func(w *world) {
				w.stick()
				w.issuer.Status.Conditions = []cmapi.IssuerCondition{{Type: cmapi.IssuerConditionReady, Status: cmmeta.ConditionFalse, Message: leak}}
			}, "IssuerNotReady", "hunter2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			tt.change(w)
			for _, command := range [][]string{{"scan"}, {"explain", hostname}, {"explain", hostname, "-o", "json"}} {
				text, status := w.run(t, command...)
				if mentions(t, text, tt.says); status != 1 {
					t.Errorf("%v: status %d", command, status)
				}
				for _, phrase := range []string{tt.never, "No faults", "on its way", "nothing for you to change"} {
					if strings.Contains(text, phrase) {
						t.Errorf("%v says %q:\n%s", command, phrase, text)
					}
				}
			}
		})
	}
}

func TestTheTenantsTextHasNoControlCharacters(t *testing.T) {
	w := newWorld()
	w.mend()
	w.remove(w.issued)
	w.controlPlane[2].GetAnnotations()[cmapi.DurationAnnotationKey] = "1\x1b[2J\u202e\nday"
	var report struct{ ForTenant string }
	w.decode(t, &report, "explain", hostname)
	if mentions(t, report.ForTenant, "duration"); strings.ContainsAny(report.ForTenant, "\x1b\u202e\n") {
		t.Errorf("got %q", report.ForTenant)
	}
}

// standInCluster serves objects as an API server does, unless intercept has answered. It returns a kubeconfig.
func standInCluster(t *testing.T, objects []client.Object, intercept func(http.ResponseWriter, *http.Request) bool) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if strings.Contains(r.URL.Path, "karmada.io") {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		if intercept(w, r) {
			return
		}
		var list struct {
			Items []client.Object `json:"items"`
		}
		var answer any = &list
		for _, object := range objects {
			switch resource, _ := meta.UnsafeGuessKindToResource(kindOf(object)); {
			case strings.Replace(resource.Resource, "aies", "ays", 1) == path.Base(r.URL.Path):
				list.Items = append(list.Items, object)
			case strings.HasSuffix(r.URL.Path, "/"+resource.Resource+"/"+object.GetName()):
				answer = object
			}
		}
		_ = json.NewEncoder(w).Encode(answer) // the client may have gone
	}))
	t.Cleanup(server.Close)
	return writeFile(t, "kubeconfig", fmt.Sprintf(
		"{current-context: east, contexts: [{name: east, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}], kind: Config, apiVersion: v1}", server.URL))
}

func refuse(w http.ResponseWriter, err *apierrors.StatusError) bool {
	status := err.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	w.WriteHeader(int(status.Code))
	return json.NewEncoder(w).Encode(status) == nil
}

func TestOneSlowSecretHidesNoOther(t *testing.T) {
	var objects []client.Object
	for _, name := range append(lab.Hostnames("gone%d.example.com", 10), "slow.example.com") {
		objects = append(objects, lab.Gateway(namespace, lab.NameFor(name), lab.HTTPSListener(name)))
	}
	kubeconfig := standInCluster(t, objects, func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/secrets/slow") {
			<-r.Context().Done()
			return true
		}
		return strings.Contains(r.URL.Path, "/secrets/") && refuse(w, apierrors.NewNotFound(cmapi.Resource("secrets"), path.Base(r.URL.Path)))
	})
	text, stderr, status := certfence(t, "scan", "--kubeconfig", kubeconfig, "--request-timeout", "1s", "--resolver", serveZone(t, "").Addr())
	if mentions(t, text+stderr, "SecretNotIssued: 10 listeners", "Not looked at: Secret shop/slow-example-com on east (the read failed)"); status != 1 {
		t.Errorf("status %d", status)
	}
}

func TestATenantIsNotShownRBACErrors(t *testing.T) {
	w := newWorld()
	kubeconfig := standInCluster(t, []client.Object{w.issued, w.gateway}, func(w http.ResponseWriter, r *http.Request) bool {
		allowed := strings.HasSuffix(r.URL.Path, "/shop/certificates") || strings.HasSuffix(r.URL.Path, "/shop/gateways")
		return !allowed && refuse(w, apierrors.NewForbidden(cmapi.Resource(path.Base(r.URL.Path)), "", fmt.Errorf("User %q cannot", "bob")))
	})
	text, stderr, status := certfence(t, "explain", hostname, "-n", namespace, "--kubeconfig", kubeconfig, "--resolver", serveZone(t, atEdge).Addr())
	mentions(t, text+stderr, "(forbidden)", "could not check everything")
	if status != 0 || strings.Contains(text, "bob") || strings.Contains(text, `\n`) {
		t.Errorf("status %d:\n%s", status, text)
	}
}
