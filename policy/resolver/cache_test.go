package resolver

import (
	"strings"
	"testing"
	"time"

	"github.com/certfence/certfence/policy/preflight"
)

func TestCacheIsBounded(t *testing.T) {
	for title, row := range map[string]struct{ valueSize, want int }{
		"in entries": {1, 100},
		"in bytes":   {60_000, 17},
	} {
		c, now := newCache(100, 1<<20), time.Unix(0, 0)
		e := &entry{answer: preflight.Answer{CAA: []preflight.CAA{{Value: strings.Repeat("x", row.valueSize)}}}, expires: now.Add(time.Second)}
		var newest key
		for _, name := range numbered("n%03d", 1000) {
			newest.Name = name
			c.put(newest, e)
			c.put(newest, e)
		}
		if c.entries.Len() != row.want || c.bytes != row.want*sizeOf(newest, e) || c.get(newest) != e {
			t.Errorf("%s: kept %d entries of %d bytes in all, want the newest %d", title, c.entries.Len(), c.bytes, row.want)
		}
	}
}
