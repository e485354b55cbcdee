package fleet

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

// maxSecretReads is how many requests for Secrets one cluster gets at a time.
const maxSecretReads = 16

// ErrNoSecretsInDump is why a dump cannot tell whether a Secret exists.
var ErrNoSecretsInDump = errors.New("the dump holds no Secrets")

// errSecretHidden has the engine skip the checks that need the Secret.
var errSecretHidden = apierrors.NewForbidden(corev1.Resource("secrets"), "", errors.New("not readable"))

// secrets are read by name when first asked for, and never listed.
type secrets struct {
	// inDump is true of a dump with any Secret, which is taken to have them all.
	inDump bool
	turns  chan struct{}
	reads  sync.Map // of func() (client.Object, error), by name

	mu sync.Mutex
	// outage spares a cluster that stopped answering one timeout for each Secret.
	outage error
}

// Secret gives a Secret's metadata, or nil if there is no such Secret.
func (c *Cluster) Secret(ctx context.Context, name types.NamespacedName) (client.Object, error) {
	if c.Client == nil {
		if !c.secrets.inDump {
			return nil, ErrNoSecretsInDump
		}
		return c.Store.Get(cluster.Key{Kind: cluster.Secret, Namespace: name.Namespace, Name: name.Name}), nil
	}
	read, _ := c.secrets.reads.LoadOrStore(name, sync.OnceValues(func() (client.Object, error) { return c.secrets.read(ctx, c.Client, name) }))
	return read.(func() (client.Object, error))()
}

func (s *secrets) read(ctx context.Context, c client.Reader, name types.NamespacedName) (client.Object, error) {
	s.turns <- struct{}{}
	defer func() { <-s.turns }()
	if err := s.note(nil); err != nil {
		return nil, err
	}
	secret, err := GetSecretMetadata(ctx, c, name)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, s.note(err)
	}
	if secret == nil {
		return nil, err
	}
	return secret, nil
}

// note keeps the first outage, and returns it.
func (s *secrets) note(outage error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outage == nil {
		s.outage = outage
	}
	return s.outage
}

// GetSecretMetadata asks the API server, which then sends no data. It gives nil if there is no such Secret.
func GetSecretMetadata(ctx context.Context, c client.Reader, name types.NamespacedName) (*metav1.PartialObjectMetadata, error) {
	secret := &metav1.PartialObjectMetadata{}
	secret.SetGroupVersionKind(cluster.Secret.GroupVersionKind())
	if err := c.Get(ctx, name, secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return secret, nil
}
