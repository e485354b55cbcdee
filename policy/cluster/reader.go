package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// readTimeout keeps a slow API server from slowing its own admissions much.
	readTimeout = 2 * time.Second
	// liveReadTTL bounds how long a denial can outlive its cause.
	liveReadTTL = time.Second
)

// A reader gets single objects for admissions, and caches each read for liveReadTTL from its start.
// singleflight would not do, since it lets callers join a slow read that started longer ago.
type reader struct {
	client client.Reader

	mu    sync.Mutex
	reads map[Key]*sharedRead
}

type sharedRead struct {
	done   chan struct{}
	object client.Object
	err    error
}

// read gives nil for an object that does not exist.
func (r *reader) read(ctx context.Context, key Key) (client.Object, error) {
	shared := r.join(key)
	select {
	case <-shared.done:
		return shared.object, shared.err
	case <-ctx.Done():
		return nil, fmt.Errorf("reading %s %q: %w", key.Kind, key.Name, ctx.Err())
	}
}

func (r *reader) join(key Key) *sharedRead {
	r.mu.Lock()
	defer r.mu.Unlock()
	if shared := r.reads[key]; shared != nil {
		return shared
	}
	shared := &sharedRead{done: make(chan struct{})}
	r.reads[key] = shared
	time.AfterFunc(liveReadTTL, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.reads[key] == shared {
			delete(r.reads, key)
		}
	})
	go func() {
		defer close(shared.done)
		// Not the caller's context, since others may be waiting for the answer.
		err := catchPanic(func() { shared.object, shared.err = getObject(context.Background(), r.client, key) })
		if err != nil {
			shared.err = err
		}
	}()
	return shared
}

func (r *reader) has(key Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reads[key] != nil
}

func (r *reader) forget(key Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.reads, key)
}

// getObject gives nil for an object that does not exist. Of a Secret it asks only for the metadata.
func getObject(ctx context.Context, c client.Reader, key Key) (client.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	object := key.Kind.New()
	if key.Kind == Secret {
		metadata := &metav1.PartialObjectMetadata{}
		metadata.SetGroupVersionKind(Secret.GroupVersionKind())
		object = metadata
	}
	err := c.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name}, object)
	switch {
	case err == nil:
		return unlessTooLarge(key, strip(object))
	case isMissing(err, key):
		return nil, nil
	default:
		return nil, fmt.Errorf("reading %s %q: %w", key.Kind, key.Name, err)
	}
}

// isMissing tells a missing object from a kind that is not served just now, which is a 404 too.
func isMissing(err error, key Key) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == key.Name
}
