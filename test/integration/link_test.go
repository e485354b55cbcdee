//go:build integration

package integration

import (
	"context"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"

	"github.com/certfence/certfence/test/lab"
)

// A link stands in for the network between certfence and the API server. It
// is a loopback proxy that counts requests, and spoils them on demand.
type link struct {
	server *httptest.Server
	proxy  *httputil.ReverseProxy

	mu    sync.Mutex
	fault linkFault
	// repaired is closed when the present fault ends.
	repaired chan struct{}
	calls    map[string]int
}

// The zero linkFault is none.
type linkFault struct {
	// delay holds up each request.
	delay time.Duration
	// reset aborts each request.
	reset bool
	// silence keeps watches open, but holds back what they would tell.
	silence bool
}

// interposeLink rewrites the kubeconfig of a certfence that has yet to start.
func interposeLink(ctx context.Context, c *lab.Cluster) (*link, error) {
	config, err := c.ServiceAccountConfig(ctx, lab.CertfenceNamespace, "certfence")
	if err != nil {
		return nil, err
	}
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	l := &link{proxy: httputil.NewSingleHostReverseProxy(target), calls: map[string]int{}}
	// It has no credentials of its own, so certfence's RBAC applies.
	if l.proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(config)); err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	l.proxy.ErrorLog = quiet
	// An API server that is down sends no 502.
	l.proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }

	l.server = httptest.NewUnstartedServer(l)
	l.server.EnableHTTP2, l.server.Config.ErrorLog = true, quiet
	l.server.StartTLS()
	config.Host = l.server.URL
	if config.CAData, err = certutil.EncodeCertificates(l.server.Certificate()); err != nil {
		return nil, err
	}
	_, err = c.WriteKubeconfig("certfence", config)
	return l, err
}

func (l *link) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	l.mu.Lock()
	l.calls[in.Method+" "+in.URL.Path]++
	l.mu.Unlock()

	fault, repaired := l.state()
	if fault.reset {
		panic(http.ErrAbortHandler)
	}
	select {
	case <-time.After(fault.delay):
	case <-repaired:
	case <-in.Context().Done():
		return
	}
	if in.URL.Query().Has("watch") {
		out = watchWriter{ResponseWriter: out, link: l}
	}
	l.proxy.ServeHTTP(out, in)
}

func (l *link) state() (fault linkFault, repaired <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fault, l.repaired
}

// spoil brings on a fault, until repair is called or the test ends.
func (l *link) spoil(t *testing.T, fault linkFault) (repair func()) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fault, l.repaired = fault, make(chan struct{})
	repair = sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		close(l.repaired)
		l.fault = linkFault{}
	})
	t.Cleanup(repair)
	return repair
}

// hangUp closes every connection, and so ends every watch.
func (l *link) hangUp() { l.server.CloseClientConnections() }

// countCalls starts a count. The result gives the requests since then whose
// "METHOD /path" contains the text.
func (l *link) countCalls() func(text string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := maps.Clone(l.calls)
	return func(text string) (count int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for call, total := range l.calls {
			if strings.Contains(call, text) {
				count += total - before[call]
			}
		}
		return count
	}
}

type watchWriter struct {
	http.ResponseWriter
	link *link
}

func (w watchWriter) Write(data []byte) (int, error) {
	if fault, repaired := w.link.state(); fault.silence {
		<-repaired
	}
	return w.ResponseWriter.Write(data)
}

// Unwrap lets the proxy flush.
func (w watchWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
