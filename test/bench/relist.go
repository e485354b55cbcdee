package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"sync/atomic"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/lab"
)

const manyTenants = 50_000

var tenantKinds = []cluster.Kind{cluster.Gateway, cluster.Certificate, cluster.CertificateRequest, cluster.Order}

// measureRelist has the leader list 50,000 tenants' objects, and then ends its watches so that it lists them again.
func measureRelist(ctx context.Context, l *lab.Lab, r *report) error {
	s, err := startSite(ctx, l, "relist")
	if err != nil {
		return err
	}
	if s.certfence, err = s.cluster.InstallCertfence(ctx, lab.CertfenceOptions{Role: lab.Standalone, Policy: enforcing, Args: leadAtOnce}); err != nil {
		return err
	}
	account, err := s.cluster.ServiceAccountConfig(ctx, lab.CertfenceNamespace, "certfence")
	if err := errors.Join(err, l.DNS.Add("*.test. A "+lab.EdgeAddress)); err != nil {
		return err
	}
	tenants := &standInTenants{world: s.world, expire: make(chan struct{})}
	_, stop, err := s.serveInFront("certfence", account, tenants.serve)
	if err != nil {
		return err
	}
	defer stop()

	progress("Starting the leader among %d tenants", manyTenants)
	replica := s.certfence.Replicas[0]
	// On a busy machine the list takes longer than the lab waits for a start.
	if err := replica.Start(ctx); !replica.Running() {
		return err
	}
	if err := s.awaitVerdicts(ctx, "preflight", "AtEdge", manyTenants); err != nil {
		return err
	}
	settled, settledErr := memoryMiB(replica.PID(), resident)
	progress("Expiring its watches")
	close(tenants.expire)
	err = errors.Join(lab.Eventually(ctx, patience, func(context.Context) error {
		if lists := int(tenants.lists.Load()); lists < 2*len(tenantKinds) {
			return fmt.Errorf("only %d lists were served", lists)
		}
		return nil
	}), s.awaitVerdicts(ctx, "preflight", "AtEdge", manyTenants))
	highest, peakErr := memoryMiB(replica.PID(), peak)
	metrics, metricsErr := s.certfence.Metrics(ctx)
	r.add("the leader with 50,000 tenants, through a relist, in MiB", highest, atMost(512),
		"at its peak; %.0f before the relist; %.0f s of CPU, %.0f collections", settled,
		metrics.Sum(cpuSeconds, nil), metrics.Sum("go_gc_duration_seconds_count", nil))
	return errors.Join(settledErr, err, peakErr, metricsErr)
}

// standInTenants stands in for the API server in the watches of the tenants' kinds,
// since a real one would take a quarter of an hour to store their objects.
type standInTenants struct {
	world
	// expire ends each kind's first watch.
	expire chan struct{}
	lists  atomic.Int64
}

func (t *standInTenants) serve(w http.ResponseWriter, r *http.Request) (answered bool) {
	for _, kind := range tenantKinds {
		if path.Base(r.URL.Path) == kind.Resource().Resource && r.FormValue("watch") == "true" {
			t.watch(w, r, kind)
			return true
		}
	}
	return false
}

func (t *standInTenants) watch(w http.ResponseWriter, r *http.Request, kind cluster.Kind) {
	w.Header().Set("Content-Type", "application/json")
	events := json.NewEncoder(w)
	send := func(event watch.EventType, object runtime.Object) {
		_ = events.Encode(metav1.WatchEvent{Type: string(event), Object: runtime.RawExtension{Object: object}}) // the leader may have gone
	}
	expire := t.expire
	select {
	case <-expire:
		expire = nil
	default:
	}
	if r.FormValue("sendInitialEvents") == "true" {
		if kind == cluster.Gateway {
			send(watch.Added, asStored(t.solver.DeepCopy()))
		}
		for i := range manyTenants {
			send(watch.Added, t.object(kind, i))
		}
		end := asStored(kind.New())
		end.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
		send(watch.Bookmark, end)
		t.lists.Add(1)
	}
	_ = http.NewResponseController(w).Flush()
	select {
	case <-r.Context().Done():
	case <-expire:
		status := apierrors.NewResourceExpired("too old resource version").Status()
		status.APIVersion, status.Kind = "v1", "Status"
		send(watch.Error, &status)
	}
}

// object returns one of a tenant whose certificate is issued.
func (t *standInTenants) object(kind cluster.Kind, i int) client.Object {
	gateway := asStored(t.tenantGateway(i))
	if kind == cluster.Gateway {
		return gateway
	}
	cert := asStored(t.tenantCertificate(i, gateway))
	markPassed(cert)
	markIssued(cert)
	if kind == cluster.Certificate {
		return cert
	}
	request := asStored(lab.RequestOf(cert))
	request.Status.Conditions = []cmapi.CertificateRequestCondition{{
		Type: cmapi.CertificateRequestConditionReady, Status: cmmeta.ConditionTrue, Reason: cmapi.CertificateRequestReasonIssued,
	}}
	if kind == cluster.CertificateRequest {
		return request
	}
	order := asStored(lab.OrderOf(cert, request))
	order.Status.State = cmacme.Valid
	return order
}
