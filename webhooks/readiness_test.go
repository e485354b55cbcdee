package webhooks

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/go-logr/logr/funcr"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
)

func TestAnUnreadyReplicaLogsEachCauseOnce(t *testing.T) {
	var cause error
	var logged, awaited []string
	r := &readiness{
		checks: []healthz.Checker{func(*http.Request) error { return cause }},
		log:    funcr.New(func(_, line string) { logged = append(logged, line) }, funcr.Options{}),
	}
	listing, draining := errors.New("still listing"), errors.New("shutting down")
	for _, cause = range []error{listing, listing, nil, draining} {
		if err := r.check(nil); !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
		awaited = append(awaited, r.awaited())
	}
	const prefix = `"level"=0 "msg"="not ready" "cause"=`
	if want := []string{prefix + `"still listing"`, prefix + `"shutting down"`}; !slices.Equal(logged, want) {
		t.Errorf("logged %q, want %q", logged, want)
	}
	if want := []string{"still listing", "still listing", "", ""}; !slices.Equal(awaited, want) {
		t.Errorf("awaited %q, want %q", awaited, want)
	}
}
