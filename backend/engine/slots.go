package engine

import (
	"context"
	"slices"
	"sync"
)

type identityKey struct{}

// WithIdentity names the caller whose share of a database's Slots the work counts against. Work with no identity,
// such as that of a stdio server's only client, may use every slot.
func WithIdentity(ctx context.Context, identity string) context.Context {
	return context.WithValue(ctx, identityKey{}, identity)
}

// Slots is a semaphore that is fair between identities. A third of the slots is reserved for identities that hold
// none, so that slow calls cannot shut the other callers out. A freed slot goes to the waiting identity that holds
// the fewest, and identities that hold equally many take turns.
type Slots struct {
	reserved int

	mutex  sync.Mutex
	free   int
	shares []*share // the identities that hold or want a slot, in the order of their turns
}

// share is one identity's use of the slots.
type share struct {
	identity string
	held     int
	waiting  []chan struct{} // oldest first; each is closed when its slot is granted
}

// NewSlots makes a semaphore with that many slots.
func NewSlots(size int) *Slots { return &Slots{free: size, reserved: size / 3} }

// Acquire waits for a slot until ctx ends. The caller must call release exactly once.
func (s *Slots) Acquire(ctx context.Context) (release func(), err error) {
	identity, _ := ctx.Value(identityKey{}).(string)
	granted := make(chan struct{})
	s.mutex.Lock()
	own := s.shareOf(identity)
	own.waiting = append(own.waiting, granted)
	s.grant()
	s.mutex.Unlock()

	select {
	case <-granted:
		return func() { s.leave(own, granted) }, nil
	case <-ctx.Done():
		s.leave(own, granted)
		return nil, ctx.Err()
	}
}

func (s *Slots) shareOf(identity string) *share {
	for _, known := range s.shares {
		if known.identity == identity {
			return known
		}
	}
	added := &share{identity: identity}
	s.shares = append(s.shares, added)
	return added
}

// leave withdraws a request that is still waiting, or frees the slot that it was granted. Either way the identity's
// next turn comes last.
func (s *Slots) leave(own *share, granted chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if i := slices.Index(own.waiting, granted); i >= 0 {
		own.waiting = slices.Delete(own.waiting, i, i+1)
	} else {
		own.held--
		s.free++
	}
	s.shares = slices.DeleteFunc(s.shares, func(other *share) bool { return other == own })
	if own.held > 0 || len(own.waiting) > 0 {
		s.shares = append(s.shares, own)
	}
	s.grant()
}

// grant hands out free slots for as long as some waiting identity may take one.
func (s *Slots) grant() {
	for s.free > 0 {
		var next *share
		for _, candidate := range s.shares {
			mayTake := candidate.held == 0 || s.free > s.reserved || candidate.identity == ""
			if mayTake && len(candidate.waiting) > 0 && (next == nil || candidate.held < next.held) {
				next = candidate
			}
		}
		if next == nil {
			return
		}
		close(next.waiting[0])
		next.waiting = next.waiting[1:]
		next.held++
		s.free--
	}
}
