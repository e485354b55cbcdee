// Package admit answers the API server's admission reviews. Whatever goes wrong, it admits.
package admit

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/metrics"
)

// timeLimit answers before the registrations' 5 s are up, so that the warning gets through.
const timeLimit = 3500 * time.Millisecond

// Webhooks are the two handlers. They do not use controller-runtime's
// admission.Webhook, which answers an error or a panic with a denial that
// failurePolicy: Ignore does not rescue.
type Webhooks struct {
	// Engine fails while the policy is not known.
	Engine  func() (engine.Engine, error)
	View    func(context.Context) *cluster.View
	Auditor audit.Auditor
	// Client records on a Certificate that it has replaced a copy.
	Client client.Writer
	// Namespace is certfence's own, where the canary is created.
	Namespace string
}

// steps are what one webhook does about each kind.
type steps map[cluster.Kind]func(*admission, context.Context)

// Validate is the handler of /validate.
func (w *Webhooks) Validate() http.Handler {
	return w.handler("validate", canaryValidated, steps{
		cluster.Certificate:        (*admission).validateCertificate,
		cluster.CertificateRequest: (*admission).validateRequest,
		cluster.Order:              (*admission).validateOrder,
		cluster.Challenge:          (*admission).validateChallenge,
		cluster.Secret:             (*admission).validateSecret,
	})
}

// Mutate is the handler of /mutate.
func (w *Webhooks) Mutate() http.Handler {
	return w.handler("mutate", canaryMutated, steps{
		cluster.Certificate: (*admission).mutateCertificate,
		cluster.Order:       (*admission).mutateOrder,
		cluster.Challenge:   (*admission).mutateChallenge,
	})
}

func (w *Webhooks) handler(name, canaryReply string, steps steps) http.Handler {
	duration := w.Auditor.Metrics.AdmissionDuration.WithLabelValues(name)
	return http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		a := &admission{webhooks: w, started: time.Now(), response: admissionv1.AdmissionResponse{Allowed: true}}
		a.run(in, canaryReply, steps)
		out.Header().Set("Content-Type", "application/json")
		// If the API server has hung up, its failure policy admits.
		_ = json.NewEncoder(out).Encode(admissionv1.AdmissionReview{
			TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
			Response: &a.response,
		})
		duration.Observe(time.Since(a.started).Seconds())
	})
}

func (a *admission) run(in *http.Request, canaryReply string, steps steps) {
	defer a.admitOnPanic()
	if !a.decode(in) {
		return
	}
	if a.DryRun && a.Namespace == a.webhooks.Namespace && a.Object.Metadata.Name == canaryName {
		a.response.Warnings = []string{canaryReply}
		return
	}
	step := steps[a.guarded()]
	if step == nil || a.Object.Metadata.DeletionTimestamp != nil {
		return
	}
	var err error
	a.engine, err = a.webhooks.Engine()
	if err != nil {
		a.failOpen(metrics.NotSynced, certmanager.Unreadable(err).String())
		return
	}
	if !a.engine.Policy.Paused {
		ctx, cancel := context.WithDeadline(in.Context(), a.started.Add(timeLimit))
		defer cancel()
		step(a, ctx)
	}
}

func (a *admission) admitOnPanic() {
	if cause := recover(); cause != nil {
		a.webhooks.Auditor.LogPanic(cause)
		a.response = admissionv1.AdmissionResponse{UID: a.response.UID, Allowed: true}
		a.failOpen(metrics.Panic, "it hit a bug; see its log")
	}
}
