//go:build soak

package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

const (
	namespace = "shop"
	// Names under ours always point at the edge, and those under moving come and go.
	ours, moving = "ours.example.com", "moving.example.net"

	// tenantsAtOnce is how many come before the first goes.
	tenantsAtOnce = 20

	// What docs/preflight.md and docs/limits.md give as the sizes of the caches.
	cachedAnswers, eventSeries = 50_000, 2048
)

var (
	policies = []string{
		"{version: 1, topology: {mode: enforce}, preflight: {mode: enforce, budget: 100ms}}",
		"{version: 1, topology: {mode: enforce, action: hold}, preflight: {budget: 100ms}}",
		"{version: 1, topology: {mode: invalid}}",
		"{version: 1, preflight: {budget: 100ms}}",
		"{version: 1, paused: true}",
	}
	dnsFaults = []string{"DELAY=150ms", "SERVFAIL", "TRUNCATE", "TIMEOUT", "LOSSY", "GARBAGE"}
)

// A load is the work of the soak. Each of its steps takes a number that it has not had before.
type load struct {
	lab       *lab.Lab
	cluster   *lab.Cluster
	certfence *lab.Certfence
	caller    *lab.Caller

	healthy, doomed *cmapi.Issuer
	// tenants are the objects of each, oldest first.
	tenants [][]client.Object
	// stepping is held for reading by each step that is under way.
	stepping sync.RWMutex
}

func newLoad(ctx context.Context, l *lab.Lab, cluster *lab.Cluster, certfence *lab.Certfence) (*load, error) {
	caller, err := certfence.NewCaller(ctx)
	if err != nil {
		return nil, err
	}
	w := &load{
		lab: l, cluster: cluster, certfence: certfence, caller: caller,
		healthy: l.CA.Issuer(namespace, "healthy", lab.GatewaySolver(namespace, "public")),
		doomed:  l.CA.Issuer(namespace, "doomed", lab.GatewaySolver(namespace, "missing")),
	}
	return w, errors.Join(
		l.Point(lab.EdgeAddress, "*."+ours),
		l.Point(lab.ElsewhereAddress, "*."+moving),
		cluster.CreateAll(ctx, lab.Namespace(namespace), lab.Gateway(namespace, "public", lab.HTTPListener()), w.healthy, w.doomed),
	)
}

func (w *load) warmUp(ctx context.Context) error {
	const namesEach, answersPerName = 10, 2
	// A full map still grows once, as evictions leave tombstones in it.
	const turnovers = 3
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for n := range max(cachedAnswers/namesEach/answersPerName, eventSeries) * turnovers {
		group.Go(func() error {
			// They point elsewhere, so each makes an Event.
			names := lab.Hostnames(fmt.Sprintf("warm%d-%%d.%s", n, moving), namesEach)
			_, err := w.caller.Mutate(groupCtx, w.certfence.Replicas[0], lab.Certificate(namespace, w.healthy, names[0], names[1:]...))
			return err
		})
	}
	err := group.Wait()
	for n := 0; n < tenantsAtOnce && err == nil; n++ {
		err = w.replaceTenant(ctx, n)
	}
	return err
}

// start repeats each step until the context ends.
func (w *load) start(ctx context.Context, group *errgroup.Group) {
	every := func(period time.Duration, step func(context.Context, int) error) {
		group.Go(func() error {
			for n := tenantsAtOnce; pause(ctx, period); n++ {
				w.stepping.RLock()
				err := step(ctx, n)
				w.stepping.RUnlock()
				if err != nil && ctx.Err() == nil {
					return err
				}
			}
			return nil
		})
	}
	every(10*time.Millisecond, w.reviewHealthy)
	every(10*time.Millisecond, w.reviewDoomed)
	every(200*time.Millisecond, w.replaceTenant)
	every(700*time.Millisecond, w.changePolicy)
	every(time.Second, w.changeDNS)
}

// suspend waits for the steps under way, and starts no more until resume is called.
func (w *load) suspend() (resume func()) {
	w.stepping.Lock()
	return w.stepping.Unlock
}

func (w *load) reviewHealthy(ctx context.Context, n int) error {
	denial, err := w.review(ctx, w.healthy, fmt.Sprintf("review%d.%s", n, ours))
	if denial != "" {
		return errors.New("false denial: " + denial)
	}
	return err
}

func (w *load) reviewDoomed(ctx context.Context, n int) error {
	_, err := w.review(ctx, w.doomed, fmt.Sprintf("review%d.%s", n, moving))
	return err
}

// review asks both webhooks directly about a shim's Certificate, whose owner has gone.
func (w *load) review(ctx context.Context, issuer *cmapi.Issuer, hostname string) (denial string, err error) {
	certificate := lab.ShimCertificate(lab.TenantGateway(namespace, "gone", issuer, hostname), issuer, hostname)
	replica := w.certfence.Replicas[0]
	if _, err := w.caller.Mutate(ctx, replica, certificate); err != nil {
		return "", err
	}
	response, err := w.caller.Validate(ctx, replica, certificate)
	if err != nil || response.Allowed {
		return "", err
	}
	return response.Result.Message, nil
}

// replaceTenant takes a new tenant through the API server as far as it is let, and deletes the oldest.
func (w *load) replaceTenant(ctx context.Context, n int) error {
	template, zone := []*cmapi.Issuer{w.healthy, w.doomed}[n%2], []string{ours, moving}[n/2%2]
	objects, err := w.addTenant(ctx, template, fmt.Sprintf("tenant%d.%s", n, zone))
	if mayBeDenied := template == w.doomed || zone == moving; err != nil && (!mayBeDenied || !apierrors.IsForbidden(err)) {
		return err
	}
	if w.tenants = append(w.tenants, objects); len(w.tenants) <= tenantsAtOnce {
		return nil
	}
	for _, object := range w.tenants[0] {
		if err := w.cluster.Delete(ctx, object); err != nil {
			return err
		}
	}
	w.tenants = slices.Delete(w.tenants, 0, 1)
	return nil
}

func (w *load) addTenant(ctx context.Context, template *cmapi.Issuer, hostname string) (created []client.Object, err error) {
	create := func(object client.Object) {
		if err != nil {
			return
		}
		if err = w.cluster.Create(ctx, object, client.FieldOwner(lab.ShimManager)); err == nil {
			created = append(created, object)
		}
	}
	name, solvers := lab.NameFor(hostname), template.Spec.ACME.Solvers
	issuer := w.lab.CA.Issuer(namespace, name, solvers...)
	create(issuer)
	gateway := lab.TenantGateway(namespace, name, issuer, hostname)
	create(gateway)
	certificate := lab.ShimCertificate(gateway, issuer, hostname)
	create(certificate)
	request := lab.RequestOf(certificate)
	create(request)
	order := lab.OrderOf(certificate, request)
	create(order)
	create(lab.ChallengesOf(ctx, order, solvers)[0])
	return created, err
}

// changePolicy replaces a ConfigMap with one of another name.
func (w *load) changePolicy(ctx context.Context, n int) error {
	name := func(n int) string { return fmt.Sprintf("60-soak-%09d", n) }
	return errors.Join(
		w.cluster.Create(ctx, lab.PolicyConfigMap(name(n), policies[n%len(policies)])),
		client.IgnoreNotFound(w.cluster.Delete(ctx, lab.PolicyConfigMap(name(n-1), ""))),
	)
}

// changeDNS moves a zone to and from the edge, and breaks it one time in four.
func (w *load) changeDNS(_ context.Context, n int) error {
	var faults string
	if n%4 == 0 {
		faults = fmt.Sprintf("*.%s * %s", moving, dnsFaults[n/4%len(dnsFaults)])
	}
	address := []string{lab.EdgeAddress, lab.ElsewhereAddress}[n%2]
	return errors.Join(w.lab.Point(address, "*."+moving), w.lab.DNS.SetFaults(faults))
}
