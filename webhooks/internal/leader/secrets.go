package leader

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

const (
	secretsPerSecond       = 20
	secretBurst            = 100
	maxSecretsPerDiagnosis = 128

	// A few Secrets are kept for a short time, since many listeners may share one, and many Certificates a CA.
	secretsKept    = 256
	secretsKeptFor = 20 * time.Second

	// probedSecret need not exist: the API server's answer shows whether it could be read.
	probedSecret     = "certfence-may-read-secrets"
	permissionProbes = time.Minute
)

var errTooManySecrets = apierrors.NewForbidden(corev1.Resource("secrets"), "", errors.New("certfence did not ask"))

// secrets gets the certificates in Secrets, one at a time, if certfence may. It never lists or watches.
type secrets struct {
	*Options
	allowed atomic.Bool
	limiter *rate.Limiter
	recent  *cache.LRUExpireCache
}

func newSecrets(options *Options) *secrets {
	return &secrets{
		Options: options, limiter: rate.NewLimiter(secretsPerSecond, secretBurst), recent: cache.NewLRUExpireCache(secretsKept),
	}
}

// probe finds out whether Secrets may be read.
func (s *secrets) probe(ctx context.Context) error {
	_, err := s.Live.GetTLSSecret(ctx, cluster.Key{Kind: cluster.Secret, Namespace: s.Namespace, Name: probedSecret})
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	s.allowed.Store(err == nil)
	return nil
}

// keepProbing calls changed whenever the permission is given or withdrawn.
func (s *secrets) keepProbing(ctx context.Context, changed func()) {
	_ = wait.PollUntilContextCancel(ctx, permissionProbes, false, func(ctx context.Context) (bool, error) {
		if before := s.allowed.Load(); s.probe(ctx) == nil && s.allowed.Load() != before {
			changed()
		}
		return false, nil
	})
}

// forget is for a Secret that has probably just changed.
func (s *secrets) forget(namespace, name string) {
	s.recent.Remove(cluster.Key{Kind: cluster.Secret, Namespace: namespace, Name: name})
}

// A secretsReader is the cluster as one diagnosis reads it.
type secretsReader struct {
	*secrets
	allowed    bool
	keepWorker func() bool

	mu      sync.Mutex
	read    map[cluster.Key]client.Object
	failure error
}

func (s *secrets) reader(keepWorker func() bool) *secretsReader {
	return &secretsReader{secrets: s, allowed: s.allowed.Load(), keepWorker: keepWorker, read: map[cluster.Key]client.Object{}}
}

// View implements cluster.Reader.
func (r *secretsReader) View(ctx context.Context) *cluster.View {
	if !r.allowed {
		return r.Live.CacheView()
	}
	return r.Live.TLSView(func(key cluster.Key) (client.Object, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if secret, found := r.read[key]; found || r.failure != nil {
			return secret, r.failure
		}
		if len(r.read) >= maxSecretsPerDiagnosis {
			return nil, errTooManySecrets
		}
		secret, err := r.get(ctx, key)
		if err == nil {
			r.read[key] = secret
		} else if !apierrors.IsForbidden(err) {
			r.failure = fmt.Errorf("reading Secret %s/%s: %w", key.Namespace, key.Name, err)
		}
		return secret, err
	})
}

func (r *secretsReader) get(ctx context.Context, key cluster.Key) (client.Object, error) {
	if kept, found := r.recent.Get(key); found {
		secret, _ := kept.(client.Object)
		return secret, nil
	}
	// No Secret can have such a name, and the client would refuse to ask.
	if len(validation.IsDNS1123Subdomain(key.Name))+len(validation.IsDNS1123Label(key.Namespace)) > 0 {
		return nil, nil
	}
	if err := takeTurn(ctx, r.limiter, r.keepWorker); err != nil {
		return nil, err
	}
	secret, err := r.Live.GetTLSSecret(ctx, key)
	if err == nil {
		r.recent.Add(key, secret, secretsKeptFor)
	}
	return secret, err
}

// err is the first read that got no answer. A diagnosis that rests on it would withdraw a problem wrongly.
func (r *secretsReader) err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failure
}

// takeTurn waits for the limiter. A job that must wait keeps its worker, so that the backlog stays in the queue, by priority.
func takeTurn(ctx context.Context, limiter *rate.Limiter, keepWorker func() bool) error {
	if limiter.Allow() {
		return nil
	}
	keepWorker()
	return limiter.Wait(ctx)
}
