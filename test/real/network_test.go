//go:build real && linux

package real

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/certfence/certfence/test/lab"
)

// The addresses inside the test's network namespace.
const (
	edgeRange          = "192.0.2.0/27"
	plainAddress       = "192.0.2.10" // Traefik
	redirectingAddress = "192.0.2.11" // Traefik, redirecting all of port 80 to HTTPS
	balancerAddress    = "192.0.2.20" // forwards to plainAddress
	balancerAddress2   = "192.0.2.21" // the same, since two Challenges for one address take turns
	firewallAddress    = "192.0.2.22" // forwards too, but turns the CA away
	closedAddress      = "192.0.2.23" // refuses connections
	httpOnlyAddress    = "192.0.2.24" // forwards port 80 to redirectingAddress, and has no port 443

	cdnAddress      = "198.51.100.20" // forwards to plainAddress
	strangerAddress = "198.51.100.7"  // answers 404

	rootServer    = "192.0.2.53"
	zoneServer    = "192.0.2.54"
	lameServer    = "192.0.2.55" // has no zones
	hiddenPrimary = "192.0.2.56" // takes updates that the public never sees
	resolver      = "127.0.0.53"

	podRange = "10.244.0.1/16"
)

// startNetwork brings the addresses up, and serves those that are neither Traefik's nor DNS servers'.
func startNetwork(t *testing.T, l *lab.Lab) {
	ip := func(args ...string) {
		_, err := l.Run(t.Context(), "ip", args...)
		must(t, err)
	}
	ip("link", "set", "lo", "up")
	for _, address := range []string{
		plainAddress, redirectingAddress, balancerAddress, balancerAddress2, firewallAddress, closedAddress,
		httpOnlyAddress, cdnAddress, strangerAddress, rootServer, zoneServer, lameServer, hiddenPrimary, podRange,
	} {
		ip("address", "add", address, "dev", "lo")
	}

	forward := forwardTo(plainAddress)
	for _, address := range []string{balancerAddress, balancerAddress2, cdnAddress} {
		serve(t, listen(t, address+":80"), forward)
	}
	serve(t, listen(t, httpOnlyAddress+":80"), forwardTo(redirectingAddress))
	serve(t, listen(t, strangerAddress+":80"), http.NotFoundHandler())
	serve(t, listen(t, firewallAddress+":80"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.UserAgent(), "Pebble") {
			http.Error(w, "blocked", http.StatusForbidden)
			return
		}
		forward.ServeHTTP(w, r)
	}))
}

func forwardTo(address string) http.Handler {
	return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
}

func listen(t *testing.T, address string) net.Listener {
	listener, err := net.Listen("tcp", address)
	must(t, err)
	return listener
}

// serve answers HTTP until the test ends.
func serve(t *testing.T, listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	t.Cleanup(func() { _ = server.Close() })
	go server.Serve(listener) //nolint:errcheck // It always ends in an error, when closed.
}

// listening checks that a TCP address takes connections.
func listening(address string) lab.Check {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
