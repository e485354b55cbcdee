package app_test

import (
	"errors"
	"net/http"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// stick leaves a healthy member, and a control plane whose Challenge has been pending for six days.
func (w *world) stick() *cmacme.Challenge {
	w.applyFix()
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
	w.applyFix()
	w.remove(w.issued)
	w.controlPlane[2].GetAnnotations()[cmapi.DurationAnnotationKey] = "1\x1b[2J\u202e\nday"
	var report struct{ ForTenant string }
	w.decode(t, &report, "explain", hostname)
	if mentions(t, report.ForTenant, "duration"); strings.ContainsAny(report.ForTenant, "\x1b\u202e\n") {
		t.Errorf("got %q", report.ForTenant)
	}
}

func TestATenantIsNotShownRBACErrors(t *testing.T) {
	w := newWorld()
	flags := standInCluster(t, []client.Object{w.issued, w.gateway}, func(w http.ResponseWriter, r *http.Request) bool {
		allowed := regexp.MustCompile(`karmada|/shop/(certificates|gateways)$`).MatchString(r.URL.Path)
		if !allowed {
			refuse(w, apierrors.NewForbidden(cmapi.Resource(path.Base(r.URL.Path)), "", errors.New(`User "bob" cannot`)))
		}
		return !allowed
	})
	text, stderr, status := certfence(t, append([]string{"explain", hostname, "-n", namespace}, flags...)...)
	mentions(t, text+stderr, "(forbidden)", "could not check everything")
	if status != 0 || strings.Contains(text, "bob") || strings.Contains(text, `\n`) {
		t.Errorf("status %d:\n%s", status, text)
	}
}
