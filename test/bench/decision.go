package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/test/lab"
)

// measureDecisions times the engine on a small and a large store. The Gateways
// are all in the namespace that the message lists, which is the worst case.
func measureDecisions(_ context.Context, l *lab.Lab, r *report) error {
	progress("Timing decisions among 1,000 and 100,000 objects")
	w := newWorld(l)
	cert := lab.ShimCertificate(w.owner, w.bad, "stuck.test")
	cert.Name = capturedCertificate
	small, large, err := compareRejections(cert, w.store(1000), w.store(100000))
	r.add("decision time, 100,000 over 1,000 objects", large/small, atMost(1.2), "%.1f and %.1f µs", large, small)
	return err
}

// measureRejections times the engine on a Gateway with the most listeners, and on one with a single listener.
// A local Gateway might serve a sibling's challenge itself. That takes longer to rule out, and may end in a hold.
func measureRejections(_ context.Context, l *lab.Lab, r *report) error {
	progress("Timing rejections on Gateways of 1 and %d listeners", maxListeners)
	hostnames := lab.Hostnames("shop%d.tenant.test", maxListeners)
	for _, origin := range []string{"propagated", "local"} {
		w := newWorld(l)
		storeWith := func(listeners int) *cluster.Store {
			w.owner = lab.TenantGateway("stuck", "gw", w.bad, hostnames[:listeners]...)
			if origin == "propagated" {
				w.owner.Annotations[workv1alpha2.WorkNameAnnotation] = "work"
			}
			return w.store(0)
		}
		single, full := storeWith(1), storeWith(maxListeners)
		one, many, err := compareRejections(lab.ShimCertificate(w.owner, w.bad, hostnames[0]), single, full)
		if err != nil {
			return err
		}
		r.add("one denial on a "+origin+" Gateway, 64 listeners over 1", many/one, atMost(3), "%.1f and %.1f µs", many, one)
	}
	return nil
}

// compareRejections has the stores take turns, and gives their medians in microseconds.
func compareRejections(cert *cmapi.Certificate, first, second *cluster.Store) (firstTook, secondTook float64, err error) {
	var micros [2][]float64
	runtime.GC()
	for range 21 {
		for i, store := range []*cluster.Store{first, second} {
			took, err := timeDecision(cert, store)
			if err != nil {
				return 0, 0, err
			}
			micros[i] = append(micros[i], millis(took)*1000)
		}
	}
	return median(micros[0]), median(micros[1]), nil
}

func (w world) store(objects int) *cluster.Store {
	store := &cluster.Store{}
	store.Add(w.good, w.bad, w.solver, w.owner)
	for i := range objects / 2 {
		gateway := w.tenantGateway(i)
		gateway.Namespace = w.solver.Namespace
		store.Add(gateway, w.tenantCertificate(i, gateway))
	}
	return store
}

func timeDecision(cert *cmapi.Certificate, store *cluster.Store) (time.Duration, error) {
	const repeats = 1000
	eng := engine.Engine{Role: policy.Member, Policy: policy.Default(), Now: time.Now()}
	subject := engine.Subject{Certificate: cert, Stage: certmanager.CertificateCreate}
	for range repeats {
		if report := eng.Evaluate(context.Background(), subject, store.View()); report.Would == policy.Allow {
			return 0, fmt.Errorf("decided %s: %v", report.Would, report.Topology)
		}
	}
	return time.Since(eng.Now) / repeats, nil
}
