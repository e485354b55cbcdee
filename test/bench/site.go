package main

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

const (
	tenants    = 10000
	patience   = 10 * time.Minute
	enforcing  = `{topology: {mode: enforce}, preflight: {mode: enforce}}`
	verdictKey = "certfence.io/preflight"
)

var leadAtOnce = []string{"--leader-elect=false", "--shutdown-delay=0"}

// A site is a real API server with the world in it, and one certfence once that is installed.
type site struct {
	world
	lab       *lab.Lab
	cluster   *lab.Cluster
	certfence *lab.Certfence
	gateways  []*gwapi.Gateway
}

// measureWebhook compares the webhook with OPA, among 10,000 Gateways.
func measureWebhook(ctx context.Context, l *lab.Lab, r *report) error {
	s, err := startSite(ctx, l, "webhook")
	if err != nil {
		return err
	}
	progress("Creating %d Gateways", tenants)
	s.gateways = make([]*gwapi.Gateway, tenants)
	if err := errors.Join(s.cluster.Create(ctx, s.owner), forEach(ctx, tenants, func(ctx context.Context, i int) error {
		s.gateways[i] = s.tenantGateway(i)
		return s.cluster.Create(ctx, s.gateways[i])
	})); err != nil {
		return err
	}
	if err := s.install(ctx, lab.Standalone, enforcing); err != nil {
		return err
	}
	return s.compareWithOPA(ctx, r)
}

func startSite(ctx context.Context, l *lab.Lab, name string) (*site, error) {
	progress("Starting an API server")
	cluster, err := l.StartCluster(ctx, name, lab.ClusterOptions{})
	if err != nil {
		return nil, err
	}
	s := &site{world: newWorld(l), lab: l, cluster: cluster}
	objects := []client.Object{lab.Namespace(s.solver.Namespace), lab.Namespace(s.owner.Namespace), s.good, s.bad, s.solver}
	for i := range tenantNamespaces {
		objects = append(objects, lab.Namespace(tenantNamespace(i)))
	}
	return s, cluster.CreateAll(ctx, objects...)
}

func (s *site) install(ctx context.Context, role lab.Role, policy string) (err error) {
	s.certfence, err = s.cluster.StartCertfence(ctx, lab.CertfenceOptions{Role: role, Policy: policy, Args: leadAtOnce})
	return err
}

// pointTenants makes the zone hold the first tenants' names, all at the edge.
func (s *site) pointTenants(count int) error {
	var zone strings.Builder
	for i := range count {
		fmt.Fprintf(&zone, "%s. 300 A %s\n", tenantHostname(i), lab.EdgeAddress)
	}
	return s.lab.DNS.SetZone(zone.String())
}

func (s *site) createAsShim(ctx context.Context, cert *cmapi.Certificate) error {
	return s.cluster.Create(ctx, cert, client.FieldOwner(lab.ShimManager))
}

func forEach(ctx context.Context, count int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(connections)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

// serveInFront starts a proxy to the API server, and writes a user's kubeconfig for it.
// The proxy passes on, with the config's credentials, each request that intercept does not answer.
func (s *site) serveInFront(
	user string, config *rest.Config, intercept func(http.ResponseWriter, *http.Request) (answered bool),
) (kubeconfig string, stop func(), err error) {
	target, urlErr := url.Parse(config.Host)
	transport, err := rest.TransportFor(config)
	if err := errors.Join(urlErr, err); err != nil {
		return "", nil, err
	}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, ErrorLog: log.New(io.Discard, "", 0),
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	trust := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	kubeconfig, err = s.cluster.WriteKubeconfig(user, &rest.Config{
		Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: trust},
	})
	return kubeconfig, func() { _ = server.Config.Close() }, err
}
