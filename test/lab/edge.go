package lab

import (
	"context"
	"errors"
	"fmt"
	"hash/adler32"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	"github.com/miekg/dns"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// The edge stands in for port 80 of the whole internet: the Gateway
// implementation and solver Pods of every cluster at [EdgeAddress], and
// strangers' web servers everywhere else. Pebble reaches it through the NAT
// resolver, and cert-manager's self-check uses it as its HTTP proxy.
type edge struct {
	endpoint endpoint
	resolver *net.Resolver

	mu       sync.Mutex
	clusters []*Cluster
}

func (l *Lab) startEdge() (*edge, error) {
	listener, endpoint, err := l.listen()
	if err != nil {
		return nil, err
	}
	e := &edge{endpoint: endpoint, resolver: &net.Resolver{
		PreferGo: true,
		Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, l.DNS.Addr())
		},
	}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/acme-challenge/{token}", e.serveChallenge)
	l.serve(listener, mux)
	return e, nil
}

// add makes the edge serve a cluster's routes.
func (e *edge) add(c *Cluster) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.clusters = append(e.clusters, c)
}

func (e *edge) serveChallenge(w http.ResponseWriter, r *http.Request) {
	hostname := (&url.URL{Host: r.Host}).Hostname()
	if net.ParseIP(hostname) != nil {
		// Were the self-check to pass, Pebble would dial this address for real.
		http.NotFound(w, r)
		return
	}
	addresses, err := e.resolver.LookupHost(r.Context(), dns.Fqdn(hostname))
	if err != nil {
		// A proxy would hide the failed lookup. HTTPS is not proxied, so this
		// makes the client look the name up itself and report its own error.
		http.Redirect(w, r, "https://"+hostname+r.URL.Path, http.StatusFound)
		return
	}
	if !slices.Contains(addresses, EdgeAddress) {
		http.NotFound(w, r)
		return
	}

	switch key, err := e.key(r.Context(), hostname, r.PathValue("token")); {
	case key != "":
		_, _ = io.WriteString(w, key) // A client that has gone needs no answer.
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadGateway)
	default:
		http.NotFound(w, r)
	}
}

// key returns the answer to a challenge from whichever cluster serves it, or "".
func (e *edge) key(ctx context.Context, hostname, token string) (string, error) {
	e.mu.Lock()
	clusters := slices.Clone(e.clusters)
	e.mu.Unlock()

	var errs []error
	for _, c := range clusters {
		key, err := servedKey(ctx, c, hostname, token)
		if key != "" {
			return key, nil
		}
		errs = append(errs, err)
	}
	return "", errors.Join(errs...)
}

// servedKey reads live, because the first self-check comes at once and a miss
// costs 10 s. The label that cert-manager puts on its routes keeps that cheap.
func servedKey(ctx context.Context, c client.Reader, hostname, token string) (string, error) {
	var routes gatewayv1.HTTPRouteList
	if err := c.List(ctx, &routes, client.MatchingLabels{cmacme.TokenLabelKey: fmt.Sprint(adler32.Checksum([]byte(token)))}); err != nil {
		return "", err
	}
	for i := range routes.Items {
		route := &routes.Items[i]
		owner := metav1.GetControllerOf(route)
		if owner == nil || !slices.Contains(route.Spec.Hostnames, gatewayv1.Hostname(hostname)) {
			continue
		}
		var challenge cmacme.Challenge
		if err := c.Get(ctx, client.ObjectKey{Namespace: route.Namespace, Name: owner.Name}, &challenge); client.IgnoreNotFound(err) != nil {
			return "", err
		}
		if challenge.Spec.Token != token {
			continue
		}
		switch attached, err := attachedOverHTTP(ctx, c, route, hostname); {
		case err != nil:
			return "", err
		case attached:
			return challenge.Spec.Key, nil
		}
	}
	return "", nil
}
