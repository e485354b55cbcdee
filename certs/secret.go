package certs

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	keyringKey   = "ca.pem"
	fieldManager = "certfence"
)

// A caSecret is the Secret through which the replicas share one keyring.
type caSecret struct {
	client          typedcorev1.SecretInterface
	namespace, name string
	// known is the keyring as last stored.
	known keyring
}

// advance brings the stored keyring up to date and returns it. Of replicas
// that write together one wins, and the others get a conflict.
func (s *caSecret) advance(ctx context.Context, now time.Time, timing schedule) (keyring, error) {
	secret, err := s.getOrCreate(ctx)
	if err != nil {
		return nil, fmt.Errorf("read Secret %s/%s: %w", s.namespace, s.name, err)
	}
	ring := parseKeyring(secret.Data[keyringKey])
	if len(ring) == 0 {
		// Whoever removed the keys may have meant to be rid of them, so they are
		// not restored. But replicas serve under them until a new CA is trusted.
		ring = s.known.withoutKeys()
	}
	ring, err = ring.advance(now, timing)
	if err != nil {
		return nil, err
	}
	encoded, err := ring.encode()
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(encoded, secret.Data[keyringKey]) {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[keyringKey] = encoded
		if _, err := s.client.Update(ctx, secret, metav1.UpdateOptions{FieldManager: fieldManager}); err != nil {
			return nil, fmt.Errorf("write Secret %s/%s: %w", s.namespace, s.name, err)
		}
		logr.FromContextOrDiscard(ctx).Info("Stored the CAs", "secret", s.name, "count", len(ring))
	}
	s.known = ring
	return ring, nil
}

func (s *caSecret) getOrCreate(ctx context.Context) (*corev1.Secret, error) {
	secret, err := s.client.Get(ctx, s.name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return secret, err
	}
	// RBAC can limit an apply to one name, which it cannot do for a create.
	empty := applycorev1.Secret(s.name, s.namespace).WithLabels(map[string]string{
		"app.kubernetes.io/name": "certfence",
		// Karmada lets no propagation policy select an object that is claimed already.
		"resourcetemplate.karmada.io/claimed-by": "certfence",
	})
	return s.client.Apply(ctx, empty, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
}
