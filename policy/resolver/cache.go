package resolver

import (
	"slices"
	"time"

	"k8s.io/utils/lru"

	"github.com/certfence/certfence/policy/preflight"
)

const (
	maxCacheEntries = 50_000
	maxCacheBytes   = 20 << 20
	// entryOverhead approximates an entry with its key, list element and map slot.
	entryOverhead = 400
)

// An entry is an answer with the time at which it stops being used.
type entry struct {
	answer  preflight.Answer
	expires time.Time
	// slow is set if the lookup was not prompt. It still counts once the answer has expired.
	slow bool
}

// A cache keeps the most recently used entries, bounded in number and in size.
// It is not safe for concurrent use.
type cache struct {
	entries  *lru.Cache
	bytes    int
	maxBytes int
}

func newCache(maxEntries, maxBytes int) *cache {
	c := &cache{maxBytes: maxBytes}
	c.entries = lru.NewWithEvictionFunc(maxEntries, func(k lru.Key, evicted any) {
		c.bytes -= sizeOf(k.(key), evicted.(*entry))
	})
	return c
}

// get returns the entry even if it has expired, or nil.
func (c *cache) get(k key) *entry {
	if found, ok := c.entries.Get(k); ok {
		return found.(*entry)
	}
	return nil
}

func (c *cache) put(k key, e *entry) {
	c.entries.Remove(k) // replacing in place would bypass the accounting
	c.entries.Add(k, e)
	c.bytes += sizeOf(k, e)
	for c.bytes > c.maxBytes {
		c.entries.RemoveOldest()
	}
}

func sizeOf(k key, e *entry) int {
	const stringSize, addressSize, caaSize = 16, 24, 40
	size := entryOverhead + len(k.Name) + addressSize*cap(e.answer.Addresses) + caaSize*cap(e.answer.CAA)
	for _, text := range slices.Concat(e.answer.Aliases, e.answer.NS, e.answer.TXT) {
		size += stringSize + len(text)
	}
	for _, record := range e.answer.CAA {
		size += len(record.Tag) + len(record.Value)
	}
	return size
}
