package webhooks

import (
	"errors"
	"net/http"
	"sync"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
)

// readiness runs the readiness checks and logs why they fail, which the probe's reply withholds.
type readiness struct {
	checks []healthz.Checker
	log    logr.Logger

	mu        sync.Mutex
	cause     string
	everReady bool
}

func (r *readiness) check(request *http.Request) (err error) {
	for _, check := range r.checks {
		err = errors.Join(err, check(request))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err == nil:
		r.cause, r.everReady = "", true
	case err.Error() != r.cause:
		r.cause = err.Error()
		r.log.Info("not ready", "cause", r.cause)
	}
	return err
}

// awaited says what the replica is waiting for, or "" once it has been ready.
func (r *readiness) awaited() string {
	r.mu.Lock()
	everReady := r.everReady
	r.mu.Unlock()
	if !everReady {
		if err := r.check(nil); err != nil {
			return err.Error()
		}
	}
	return ""
}
