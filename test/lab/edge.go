package lab

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	"github.com/miekg/dns"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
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
	clusters []client.Reader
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

// serveAtEdge makes the edge watch a cluster and serve its routes.
func (l *Lab) serveAtEdge(ctx context.Context, c *Cluster) error {
	watched, err := cache.New(c.Config, cache.Options{Scheme: Scheme})
	if err != nil {
		return err
	}
	for _, kind := range []client.Object{&gatewayv1.HTTPRoute{}, &cmacme.Challenge{}, &gatewayv1.Gateway{}} {
		if _, err := watched.GetInformer(ctx, kind); err != nil {
			return err
		}
	}
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() { stopped <- watched.Start(lifetime) }()
	l.onClose(func() error { stop(); return <-stopped })
	if !watched.WaitForCacheSync(ctx) {
		return ctx.Err()
	}

	l.edge.mu.Lock()
	defer l.edge.mu.Unlock()
	l.edge.clusters = append(l.edge.clusters, watched)
	return nil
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

	// The first self-check can outrun our watch, and a miss would cost it 10 s.
	var solvers []solver
	_ = Eventually(r.Context(), 3*time.Second, func(ctx context.Context) (err error) {
		solvers, err = e.findSolvers(ctx, hostname, r.PathValue("token"))
		return err
	})
	for _, s := range solvers {
		attached, err := attachedOverHTTP(r.Context(), s.cluster, s.route, hostname)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		if attached {
			_, _ = io.WriteString(w, s.key) // A client that has gone needs no answer.
			return
		}
	}
	http.NotFound(w, r)
}

// A solver is a route that cert-manager made, and what its Pod would answer.
type solver struct {
	cluster client.Reader
	route   *gatewayv1.HTTPRoute
	key     string
}

func (e *edge) findSolvers(ctx context.Context, hostname, token string) (solvers []solver, err error) {
	e.mu.Lock()
	clusters := slices.Clone(e.clusters)
	e.mu.Unlock()

	for _, c := range clusters {
		var routes gatewayv1.HTTPRouteList
		if err := c.List(ctx, &routes, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		for i := range routes.Items {
			route := &routes.Items[i]
			owner := metav1.GetControllerOf(route)
			if owner == nil || !slices.Contains(route.Spec.Hostnames, gatewayv1.Hostname(hostname)) {
				continue
			}
			var challenge cmacme.Challenge
			if err := c.Get(ctx, client.ObjectKey{Namespace: route.Namespace, Name: owner.Name}, &challenge); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			if challenge.Spec.Token == token {
				solvers = append(solvers, solver{cluster: c, route: route, key: challenge.Spec.Key})
			}
		}
	}
	if len(solvers) == 0 {
		return nil, errors.New("no route serves the token")
	}
	return solvers, nil
}
