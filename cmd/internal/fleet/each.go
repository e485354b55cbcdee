package fleet

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// workers is high because an evaluation mostly waits for DNS.
const workers = 256

// Each maps items concurrently, keeping their order. It fails only if the context ends.
func Each[In, Out any](ctx context.Context, items []In, convert func(In) Out) ([]Out, error) {
	results := make([]Out, len(items))
	var group errgroup.Group
	group.SetLimit(workers)
	for i, item := range items {
		group.Go(func() error {
			if ctx.Err() == nil {
				results[i] = convert(item)
			}
			return ctx.Err()
		})
	}
	return results, group.Wait()
}
