package serve

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	tuneGCInterval = time.Second
	// The heap may grow by the larger of these before it is collected.
	headroomBytes   = 16 << 20
	headroomPercent = 30
)

// tuneGC replaces Go's default of letting the heap double. This heap is
// mostly a cache that hardly changes, and every cluster pays for the room above it.
func tuneGC(context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
}

func gcPercent(liveBytes uint64) int {
	const smallestHeap = 4 << 20 // the runtime's own
	return int(max(headroomPercent, 100*headroomBytes/max(liveBytes, smallestHeap)))
}
