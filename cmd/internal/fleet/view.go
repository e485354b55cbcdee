package fleet

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

// maxSingleReads is how many requests for single objects one cluster gets at a time.
const maxSingleReads = 16

// ErrNoSecretsInDump is why a dump cannot tell whether a Secret exists.
var ErrNoSecretsInDump = errors.New("the dump holds no Secrets")

// errSecretHidden has the engine skip the checks that need the Secret.
var errSecretHidden = apierrors.NewForbidden(corev1.Resource("secrets"), "", errors.New("not readable"))

// View is the cluster for one judgement. Stand-ins take the place of objects that are missing or out of sight.
func (c *Cluster) View(ctx context.Context, standIns ...client.Object) *cluster.View {
	view := c.Store.ViewWith(func(key cluster.Key) (client.Object, error) {
		for _, standIn := range standIns {
			if cluster.KeyOf(standIn) == key {
				return standIn, nil
			}
		}
		return c.fetch(ctx, key)
	})
	for _, kind := range []cluster.Kind{cluster.Ingress, cluster.IngressClass} {
		if g, missing := c.gaps[kind]; missing && g.listedIn == "" {
			view.Hiding(kind)
		}
	}
	return view
}

func (c *Cluster) fetch(ctx context.Context, key cluster.Key) (client.Object, error) {
	name := types.NamespacedName{Namespace: key.Namespace, Name: key.Name}
	if key.Kind == cluster.Secret {
		secret, err := c.Secret(ctx, name)
		if err != nil {
			return nil, errSecretHidden
		}
		return secret, nil
	}
	if c.Client == nil || c.Lists(key.Kind, key.Namespace) {
		return c.Store.Get(key), nil
	}
	// A user who may not list a kind may still get one object of it.
	return c.reads.once(key, func() (client.Object, error) {
		object := key.Kind.New()
		if err := c.Client.Get(ctx, name, object); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		return object, nil
	})
}

// Secret gives a Secret's metadata, or nil if there is no such Secret. Secrets are read by name, and never listed.
func (c *Cluster) Secret(ctx context.Context, name types.NamespacedName) (client.Object, error) {
	key := cluster.Key{Kind: cluster.Secret, Namespace: name.Namespace, Name: name.Name}
	if c.Client == nil {
		if !c.Lists(cluster.Secret, name.Namespace) {
			return nil, ErrNoSecretsInDump
		}
		return c.Store.Get(key), nil
	}
	return c.reads.once(key, func() (client.Object, error) {
		secret, err := GetSecretMetadata(ctx, c.Client, name)
		if secret == nil {
			return nil, err
		}
		return secret, nil
	})
}

// GetSecretMetadata asks the API server, which then sends no data. It gives nil if there is no such Secret.
func GetSecretMetadata(
	ctx context.Context, c client.Reader, name types.NamespacedName,
) (*metav1.PartialObjectMetadata, error) {
	secret := &metav1.PartialObjectMetadata{}
	secret.SetGroupVersionKind(cluster.Secret.GroupVersionKind())
	if err := c.Get(ctx, name, secret); err != nil {
		return nil, IgnoreGone(err, "secrets", name.Name)
	}
	return secret, nil
}

// singleReads caches the objects that are read by name.
type singleReads struct {
	turns   chan struct{}
	results sync.Map // of func() (client.Object, error), by cluster.Key
	// timedOut fails later reads at once, so that each does not wait for a cluster that has stopped answering.
	timedOut atomic.Bool
}

func (s *singleReads) once(key cluster.Key, read func() (client.Object, error)) (client.Object, error) {
	result, _ := s.results.LoadOrStore(key, sync.OnceValues(func() (client.Object, error) {
		s.turns <- struct{}{}
		defer func() { <-s.turns }()
		if s.timedOut.Load() {
			return nil, context.DeadlineExceeded
		}
		object, err := read()
		if errors.Is(err, context.DeadlineExceeded) {
			s.timedOut.Store(true)
		}
		return object, err
	}))
	return result.(func() (client.Object, error))()
}
