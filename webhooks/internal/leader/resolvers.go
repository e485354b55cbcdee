package leader

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	probeInterval = time.Second
	// probeFor outlasts the slowest recheck, so probes go on for as long as lookups keep failing.
	probeFor = 2 * slowestRecheck
)

// resolverHealth tells failing resolvers from tenants' failing zones. It probes a list of resolvers only
// after a lookup has failed there, and until a probe is answered.
type resolverHealth struct {
	*Options
	mu sync.Mutex
	// lists are keyed by their names in messages.
	lists map[string]*resolverList
}

type resolverList struct {
	resolvers   []string
	lastFailure time.Time
	// failing is true once a probe has failed too.
	failing bool
}

func (h *resolverHealth) lookupFailed(resolvers []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	name := cmp.Or(strings.Join(resolvers, ", "), "the system's")
	if h.lists[name] == nil {
		h.lists[name] = &resolverList{resolvers: resolvers}
	}
	h.lists[name].lastFailure = time.Now()
}

// reset is for a new policy, which may name other resolvers.
func (h *resolverHealth) reset() {
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(h.lists)
}

// failing names the lists in which no resolver answers.
func (h *resolverHealth) failing() (names []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, list := range h.lists {
		if list.failing {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (h *resolverHealth) run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		defer h.Auditor.SurvivePanic()
		h.mu.Lock()
		lists := maps.Clone(h.lists)
		h.mu.Unlock()
		for name, list := range lists {
			if eng, err := h.Engine(); err == nil {
				h.record(name, list, eng.Resolver.Works(ctx, list.resolvers) || ctx.Err() != nil)
			}
		}
	}, probeInterval)
}

func (h *resolverHealth) record(name string, list *resolverList, works bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !works && !list.failing {
		h.Auditor.Log.Info("the resolvers fail; held Orders stay held, and new ones are admitted", "resolvers", name)
	}
	list.failing = !works
	if works || time.Since(list.lastFailure) > probeFor {
		delete(h.lists, name)
	}
}
