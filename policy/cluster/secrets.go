package cluster

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// refusalTTL is how long an optional kind is not asked for again after a Forbidden answer.
const refusalTTL = time.Minute

var errSecretsNotRead = apierrors.NewForbidden(corev1.Resource("secrets"), "", errors.New("certfence did not ask"))

// A secretReader gets Secrets' metadata for background work. It caches no
// answer, since no watch would tell it of a change.
type secretReader struct {
	client    client.Reader
	reads     singleflight.Group
	refusedAt atomic.Pointer[time.Time]
}

func (r *secretReader) read(ctx context.Context, key Key) (client.Object, error) {
	if at := r.refusedAt.Load(); at != nil && time.Since(*at) < refusalTTL {
		return nil, errSecretsNotRead
	}
	found, err, _ := r.reads.Do(key.Namespace+"/"+key.Name, func() (any, error) {
		return getObject(ctx, r.client, key)
	})
	if apierrors.IsForbidden(err) {
		r.refusedAt.Store(new(time.Now()))
	}
	secret, _ := found.(client.Object)
	return secret, err
}
