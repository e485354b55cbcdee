package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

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

// getObject returns an object as the server keeps it, or nil if it does not exist. Of a Secret it reads no data.
func getObject(ctx context.Context, c client.Reader, key Key) (client.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	object, err := getOne(ctx, c, key, key.Kind == Secret)
	if err != nil {
		return nil, fmt.Errorf("reading %s %q: %w", key.Kind, key.Name, err)
	}
	if object == nil {
		return nil, nil
	}
	return unlessTooLarge(key, strip(object))
}
