package fix

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy/cluster"
)

func answerGone(w http.ResponseWriter, resource, name string) {
	status := apierrors.NewNotFound(schema.GroupResource{Resource: resource}, name).Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusNotFound)
	_ = json.NewEncoder(w).Encode(status) // the client reports a short answer
}

// applyThroughProxy applies a plan to a stand-in member that has nothing left in it,
// behind a proxy that answers some requests itself.
func applyThroughProxy(t *testing.T, intercepts func(*http.Request) bool, proxy http.HandlerFunc) *plan {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case intercepts(r):
			proxy(w, r)
		case strings.Contains(r.URL.Path, "/namespaces/"):
			answerGone(w, path.Base(path.Dir(r.URL.Path)), path.Base(r.URL.Path))
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, "{}") // the client reports a short answer
		}
	}))
	t.Cleanup(server.Close)
	member, err := cluster.NewClient(&rest.Config{Host: server.URL})
	must(t, err)
	hub := &fleet.Cluster{Name: "hub", Client: standIn(interceptor.Funcs{})}
	east := &fleet.Cluster{Name: "east", KarmadaName: "east", Client: member}
	a := &applier{
		rate: 100, timeout: time.Nanosecond,
		fleet: &fleet.Fleet{ControlPlane: hub, Clusters: []*fleet.Cluster{hub, east}}, progress: cli.NewProgress(io.Discard),
	}
	p := planFor(doomed(hostname))
	a.apply(t.Context(), p)
	return p
}

func TestAProxys404IsNotSuccess(t *testing.T) {
	t.Parallel()
	pathHas := func(part string) func(*http.Request) bool {
		return func(r *http.Request) bool { return strings.Contains(r.URL.Path, part) }
	}
	proxies := map[string]http.HandlerFunc{
		"a plain page":       http.NotFound,
		"an unknown Cluster": func(w http.ResponseWriter, _ *http.Request) { answerGone(w, "clusters", "east") },
	}
	var running sync.WaitGroup // they only wait, so -parallel need not limit them
	for step, intercepts := range map[string]func(*http.Request) bool{
		"everything":       pathHas("/"),
		"the Gateways":     pathHas("/gateways"),
		"the Secret":       pathHas("/secrets/"),
		"the deletion":     func(r *http.Request) bool { return r.Method == http.MethodDelete },
		"the confirmation": pathHas("/challenges"),
	} {
		for name, proxy := range proxies {
			running.Go(func() {
				t.Run(name+" for "+step, func(t *testing.T) {
					p := applyThroughProxy(t, intercepts, proxy)
					if d := p.Deletions[0]; p.done() || d.Error == "" || d.Deleted != (step == "the confirmation") {
						t.Errorf("got %+v", d)
					}
				})
			})
		}
	}
	running.Wait()
}

func TestTheMembersOwn404IsSuccess(t *testing.T) {
	t.Parallel()
	p := applyThroughProxy(t, func(*http.Request) bool { return false }, nil)
	if !p.done() {
		t.Errorf("got %+v", p.Deletions[0])
	}
}
