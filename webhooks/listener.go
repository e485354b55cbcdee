package webhooks

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/certfence/certfence/certs"
)

// A listener is controller-runtime's webhook server, which also drains its connections before it stops.
type listener struct {
	server            webhook.Server
	source            *certs.Source
	started, draining atomic.Bool
}

// newListener makes a listener that drains once the context has ended.
func newListener(ctx context.Context, address string, source *certs.Source) (*listener, error) {
	host, portText, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return nil, fmt.Errorf("--webhook-bind-address %q: must be HOST:PORT or :PORT, with a port other than 0",
			address)
	}
	options := webhook.Options{Host: host, Port: int(port), TLSOpts: []func(*tls.Config){source.ConfigureTLS}}
	l := &listener{source: source, server: webhook.NewServer(options)}
	context.AfterFunc(ctx, func() { l.draining.Store(true) })
	return l, nil
}

func (l *listener) handle(path string, handler http.Handler) {
	l.server.Register(path, http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if l.draining.Load() {
			// The API server does not retry a call on a connection that closes under it.
			out.Header().Set("Connection", "close")
		}
		handler.ServeHTTP(out, in)
	}))
}

func (l *listener) ready(in *http.Request) error {
	if l.draining.Load() {
		return errors.New("shutting down")
	}
	if err := l.source.Ready(in); err != nil {
		return err
	}
	// The library's check dials the server, which need not happen at every probe.
	if !l.started.Load() {
		if err := l.server.StartedChecker()(in); err != nil {
			return err
		}
		l.started.Store(true)
	}
	return nil
}
