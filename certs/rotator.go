package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/certfence/certfence/policy/cluster"
)

const (
	syncTimeout = 10 * time.Second
	retryDelay  = time.Second
	// The client's rate bounds a fight with a tool that keeps removing the bundle.
	clientQPS, clientBurst = 20, 40
)

var errNoCertificate = errors.New("no serving certificate yet")

// A rotator serves under certfence's own CA. Replicas need no leader: each does
// the same from the same Secret, and every write is conditional.
type rotator struct {
	options Options
	timing  schedule
	client  kubernetes.Interface
	secret  caSecret
	trusted trustRecord
	// clock is the API server's, which is the one that verifies certificates. By their own, replicas could disagree.
	clock *cluster.Clock

	served atomic.Pointer[leaf]
	// everTrusted stays true, so that a fault common to all replicas does not empty the Service.
	everTrusted atomic.Bool
	lastError   atomic.Pointer[error]
}

func newRotator(config *rest.Config, options Options, clock *cluster.Clock) (*rotator, error) {
	if err := options.completeForOwnCA(); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.Wrap(clock.Wrap)
	config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(clientQPS, clientBurst)
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("make a client for the CA's Secret: %w", err)
	}
	return &rotator{
		options: options,
		timing:  schedule{options.Lifetime},
		client:  client,
		clock:   clock,
		secret: caSecret{
			client: client.CoreV1().Secrets(options.Namespace), namespace: options.Namespace, name: options.SecretName,
		},
	}, nil
}

func (r *rotator) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if served := r.served.Load(); served != nil {
		return served.certificate, nil
	}
	return nil, errNoCertificate
}

func (r *rotator) ready() error {
	if r.everTrusted.Load() {
		return nil
	}
	if err := r.lastError.Load(); err != nil {
		return *err
	}
	return errNoCertificate
}

// Start syncs when the Secret or a registration changes, and when a step of the rotation is due.
func (r *rotator) Start(ctx context.Context) error {
	log := logr.FromContextOrDiscard(ctx)
	changed := make(chan struct{}, 1)
	var watches sync.WaitGroup
	defer watches.Wait()
	for _, informer := range r.informers(changed) {
		watches.Go(func() { informer.RunWithContext(ctx) })
	}

	for ctx.Err() == nil {
		began := time.Now()
		err := r.sync(ctx)
		took := time.Since(began)
		// Counted from before the sync, so that a step which fell due during it is not missed.
		delay := r.timing.untilNextStep(r.secret.known, r.trusted, r.clock.Now().Add(-took)) - took
		if err != nil && ctx.Err() == nil {
			delay = min(retryDelay, r.timing.settle()/2)
			r.report(log, err)
		} else {
			r.lastError.Store(nil)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(delay):
		}
	}
	return nil
}

// report logs an error once, however long it lasts. A conflict is only another replica being first.
func (r *rotator) report(log logr.Logger, err error) {
	last := r.lastError.Swap(&err)
	if !apierrors.IsConflict(err) && (last == nil || (*last).Error() != err.Error()) {
		log.Error(err, "Cannot keep the serving certificate current; retrying")
	}
}

// informers only signal changes: sync reads live, as a stale keyring would undo another replica's injection.
func (r *rotator) informers(changed chan<- struct{}) []cache.Controller {
	signal := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	watch := func(client rest.Interface, kind runtime.Object, resource, namespace, name string) cache.Controller {
		byName := fields.OneTermEqualSelector("metadata.name", name)
		_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(client, resource, namespace, byName),
			ObjectType:    kind,
			Handler: cache.ResourceEventHandlerFuncs{
				AddFunc:    signal,
				UpdateFunc: func(_, object any) { signal(object) },
				DeleteFunc: signal,
			},
		})
		return informer
	}
	admission, name := r.client.AdmissionregistrationV1().RESTClient(), r.options.RegistrationName
	return []cache.Controller{
		watch(r.client.CoreV1().RESTClient(), &corev1.Secret{}, "secrets", r.options.Namespace, r.options.SecretName),
		watch(admission, &admissionv1.MutatingWebhookConfiguration{}, mutatingResource, "", name),
		watch(admission, &admissionv1.ValidatingWebhookConfiguration{}, validatingResource, "", name),
	}
}

func (r *rotator) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()

	// The registrations are read first, so the keyring is no older than the bundle that it replaces.
	admission := r.client.AdmissionregistrationV1().RESTClient()
	registered, err := getRegistrations(ctx, admission, r.options.RegistrationName)
	if err != nil {
		return err
	}
	ring, err := r.secret.advance(ctx, r.clock.Now(), r.timing)
	if err != nil {
		return err
	}
	var errs []error
	for _, registration := range registered {
		errs = append(errs, registration.inject(ctx, admission, ring.bundle()), registration.disown(ctx, admission))
	}
	return errors.Join(append(errs, r.serve(ctx, ring, registered, r.clock.Now()))...)
}

// serve moves to the newest CA that every API server has had time to trust.
func (r *rotator) serve(ctx context.Context, ring keyring, registered registrations, now time.Time) error {
	r.trusted = r.trusted.observe(ring, registered, now)
	served, hosts := r.served.Load(), registered.hosts(r.options.ExtraHosts)

	issuer, settled := r.trusted.newestTrustedBy(ring, now.Add(-r.timing.settle()))
	switch {
	case settled:
	case served.worksFor(registered, now):
		issuer = served.issuer
	default:
		issuer = ring.signers()[0]
	}
	if !served.isFrom(issuer, hosts) {
		certificate, err := issuer.issue(hosts)
		if err != nil {
			return err
		}
		r.served.Store(&leaf{certificate: certificate, issuer: issuer, hosts: hosts})
		logr.FromContextOrDiscard(ctx).Info("Serving a new certificate",
			"issuer", issuer.certificate.Subject.CommonName, "hosts", hosts, "notAfter", certificate.Leaf.NotAfter)
	}
	if registered.trust(issuer) {
		r.everTrusted.Store(true)
	}
	return nil
}
