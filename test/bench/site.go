package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

const (
	tenants    = 10000
	enforcing  = `{topology: {mode: enforce}, preflight: {mode: enforce}}`
	verdictKey = "certfence.io/preflight"
)

// A site is a real API server with the world in it, and one certfence once that is installed.
type site struct {
	world
	lab       *lab.Lab
	cluster   *lab.Cluster
	certfence *lab.Certfence
	gateways  []*gwapi.Gateway
}

// measureWebhook compares the webhooks with their peers, and then times a refresh.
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
	for _, step := range []func(context.Context, *report) error{s.compareWithPeers, s.measureAddedLatency, s.measureRefresh} {
		if err := step(ctx, r); err != nil {
			return err
		}
	}
	return nil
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
	s.certfence, err = s.cluster.StartCertfence(ctx, lab.CertfenceOptions{
		Role: role, Policy: policy,
		// A restart is to begin refreshing at once.
		Args: []string{"--leader-elect=false", "--shutdown-delay=0"},
	})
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

// issue creates a tenant's Certificate, through the webhooks, with the status of an issued one.
func (s *site) issue(ctx context.Context, i int) error {
	cert := s.tenantCertificate(i, s.gateways[i])
	if err := s.createAsShim(ctx, cert); err != nil {
		return err
	}
	now, expiry := metav1.Now(), metav1.NewTime(time.Now().AddDate(0, 3, 0))
	created := cert.DeepCopy()
	cert.Status = cmapi.CertificateStatus{
		Revision: new(1), NotBefore: &now, NotAfter: &expiry, RenewalTime: &expiry,
		Conditions: []cmapi.CertificateCondition{{
			Type: cmapi.CertificateConditionReady, Status: cmmeta.ConditionTrue, LastTransitionTime: &now,
			Reason: "Ready", Message: "Certificate is up to date and has not expired",
		}},
	}
	return s.cluster.Status().Patch(ctx, cert, client.MergeFrom(created))
}

func forEach(ctx context.Context, count int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(connections)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
