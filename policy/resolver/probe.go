package resolver

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/certfence/certfence/policy/preflight"
)

// Works reports whether any of the resolvers answers for a name that no tenant controls and no cache
// has. That tells failing resolvers from a failing zone. "No such name" is an answer.
func (r *Resolver) Works(ctx context.Context, resolvers []string) (answered bool) {
	question := preflight.Question{Name: fmt.Sprintf("certfence-%x.example.com", rand.Uint64()), Type: preflight.TypeA}
	r.Ask(ctx, resolvers, 1, func(_ int, views []preflight.View) (final bool) {
		pending := false
		for _, view := range views {
			status := view.Answer(question).Status
			pending = pending || status == preflight.Unanswered
			answered = answered || (status != preflight.Unanswered && status != preflight.Failed)
		}
		return answered || !pending
	})
	return answered
}
