package engine

import (
	"iter"
	"sync"
	"sync/atomic"
)

// maxCached bounds what a client can make a cache hold by naming things that do not exist.
const maxCached = 20_000

// Cache holds what an engine has read of its catalogue, for all of its sessions. A value may be stale: a session
// checks those that it has used against the server, as Session.Verify describes. The zero value is empty.
type Cache[K comparable, V any] struct {
	current atomic.Pointer[generation[K, V]]
}

// generation is a cache's contents between two calls of Clear. A key's value never changes within it.
type generation[K comparable, V any] struct {
	mutex  sync.RWMutex
	values map[K]V
}

// Clear empties the cache for the sessions that start afterwards. Everything goes, because one piece of DDL
// seldom comes alone, and each stale value would cost a call a new start.
func (c *Cache[K, V]) Clear() { c.current.Store(nil) }

// View starts one session's use of the cache.
func (c *Cache[K, V]) View() *CacheView[K, V] {
	shared := c.current.Load()
	if shared == nil {
		shared = &generation[K, V]{values: map[K]V{}}
		c.current.CompareAndSwap(nil, shared)
	}
	return &CacheView[K, V]{cache: c, shared: shared, isUsed: map[K]bool{}}
}

// CacheView is a cache as one session sees it: each key has one value for the whole session. It remembers which
// values the session has used.
type CacheView[K comparable, V any] struct {
	cache  *Cache[K, V]
	shared *generation[K, V]
	isUsed map[K]bool
	used   []cached[K, V]
}

type cached[K comparable, V any] struct {
	key   K
	value V
}

// Peek returns a value without counting it as used.
func (v *CacheView[K, V]) Peek(key K) (value V, found bool) {
	v.shared.mutex.RLock()
	defer v.shared.mutex.RUnlock()
	value, found = v.shared.values[key]
	return value, found
}

// Missing returns those of the keys that have no value yet, each once.
func (v *CacheView[K, V]) Missing(keys []K) (missing []K) {
	seen := map[K]bool{}
	for _, key := range keys {
		if _, found := v.Peek(key); !found && !seen[key] {
			seen[key] = true
			missing = append(missing, key)
		}
	}
	return missing
}

// Add stores a value that was read from the server, unless another session has stored one for the key meanwhile.
func (v *CacheView[K, V]) Add(key K, value V) {
	v.shared.mutex.Lock()
	defer v.shared.mutex.Unlock()
	if _, found := v.shared.values[key]; !found {
		v.shared.values[key] = value
	}
	if len(v.shared.values) > maxCached {
		v.cache.current.CompareAndSwap(v.shared, nil)
	}
}

// Use returns a value, and counts it as used.
func (v *CacheView[K, V]) Use(key K) (value V, found bool) {
	value, found = v.Peek(key)
	if found && !v.isUsed[key] {
		v.isUsed[key] = true
		v.used = append(v.used, cached[K, V]{key, value})
	}
	return value, found
}

// Used yields what the session has used, in the order of first use.
func (v *CacheView[K, V]) Used() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, entry := range v.used {
			if !yield(entry.key, entry.value) {
				return
			}
		}
	}
}

// UsedCount is the number of values that Used yields.
func (v *CacheView[K, V]) UsedCount() int { return len(v.used) }
