package lab

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
)

// The CA is Pebble, Let's Encrypt's test server, behind a proxy that counts its orders.
type CA struct {
	// Directory is the URL of the ACME directory.
	Directory string

	lab     *Lab
	keyPair *keyPair
	pebble  endpoint

	starting sync.Once
	startErr error

	mu     sync.Mutex
	orders map[string]int
}

func (l *Lab) newCA() (_ *CA, err error) {
	ca := &CA{lab: l, orders: map[string]int{}}
	if ca.keyPair, err = l.newKeyPair("pebble", "pebble"); err != nil {
		return nil, err
	}
	if err := reserve(&ca.pebble); err != nil {
		return nil, err
	}
	listener, front, err := l.listen()
	if err != nil {
		return nil, err
	}
	ca.Directory = "https://" + front.String() + "/dir"

	// The proxy keeps the Host header, so the URLs that Pebble hands out lead back to it.
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: ca.pebble.String()})
	proxy.Transport, proxy.ErrorLog = ca.keyPair.client().Transport, quiet
	mux := http.NewServeMux()
	mux.Handle("/", proxy)
	mux.Handle("POST /order-plz", ca.countingOrders(proxy))
	l.serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{ca.keyPair.certificate}}), mux)
	return ca, nil
}

// start starts Pebble the first time it is called.
func (ca *CA) start(ctx context.Context) error {
	ca.starting.Do(func() { ca.startErr = ca.startPebble(ctx) })
	return ca.startErr
}

func (ca *CA) startPebble(ctx context.Context) error {
	config, err := ca.lab.writeFile("pebble/config.json", fmt.Appendf(nil,
		`{"pebble": {"listenAddress": %q, "httpPort": %d, "certificate": %q, "privateKey": %q, "keyAlgorithm": "ecdsa"}}`,
		ca.pebble, ca.lab.edge.endpoint, ca.keyPair.certFile, ca.keyPair.keyFile))
	if err != nil {
		return err
	}
	_, err = ca.lab.startProcess(ctx, command{
		name: "pebble", program: "pebble",
		args: []string{"-config", config, "-dnsserver", ca.lab.natDNS},
		// Left alone, Pebble dawdles, rejects nonces and reuses authorizations at random.
		env:   []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0"},
		ready: answers(ca.keyPair.client(), ca.Directory),
	})
	return err
}

// Orders counts the newOrder requests so far that included the name, from all clusters.
func (ca *CA) Orders(name string) int {
	ca.mu.Lock()
	defer ca.mu.Unlock()
	return ca.orders[name]
}

func (ca *CA) countingOrders(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body bytes.Buffer
		if err := ca.countOrder(io.TeeReader(r.Body, &body)); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(io.MultiReader(&body, r.Body))
		next.ServeHTTP(w, r)
	}
}

// countOrder reads a newOrder request: RFC 8555, section 7.4.
func (ca *CA) countOrder(request io.Reader) error {
	var signed struct{ Payload string }
	if err := json.NewDecoder(request).Decode(&signed); err != nil {
		return err
	}
	payload, err := base64.RawURLEncoding.DecodeString(signed.Payload)
	if err != nil {
		return err
	}
	var order struct{ Identifiers []struct{ Value string } }
	if err := json.Unmarshal(payload, &order); err != nil {
		return err
	}
	ca.mu.Lock()
	defer ca.mu.Unlock()
	for _, identifier := range order.Identifiers {
		ca.orders[identifier.Value]++
	}
	return nil
}

// ClusterIssuer returns a ClusterIssuer that orders from this CA.
func (ca *CA) ClusterIssuer(name string, solvers ...cmacme.ACMEChallengeSolver) *cmapi.ClusterIssuer {
	return &cmapi.ClusterIssuer{ObjectMeta: Meta("", name), Spec: ca.issuerSpec(name, solvers)}
}

// Issuer returns an Issuer that orders from this CA.
func (ca *CA) Issuer(namespace, name string, solvers ...cmacme.ACMEChallengeSolver) *cmapi.Issuer {
	return &cmapi.Issuer{ObjectMeta: Meta(namespace, name), Spec: ca.issuerSpec(name, solvers)}
}

func (ca *CA) issuerSpec(name string, solvers []cmacme.ACMEChallengeSolver) cmapi.IssuerSpec {
	return cmapi.IssuerSpec{IssuerConfig: cmapi.IssuerConfig{ACME: &cmacme.ACMEIssuer{
		Server:     ca.Directory,
		CABundle:   ca.keyPair.certPEM,
		PrivateKey: cmmeta.SecretKeySelector{LocalObjectReference: cmmeta.LocalObjectReference{Name: name + "-account"}},
		Solvers:    solvers,
	}}}
}
