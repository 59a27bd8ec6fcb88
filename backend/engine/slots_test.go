package engine

import (
	"context"
	"maps"
	"testing"
	"testing/synctest"
)

// slotUsers makes calls that hold their slot until the test finishes them. It runs in a synctest bubble.
type slotUsers struct {
	t       *testing.T
	slots   *Slots
	granted chan slotGrant
	running map[string][]func()
}

type slotGrant struct {
	identity string
	release  func()
}

func withSlots(t *testing.T, size int, test func(*slotUsers)) {
	synctest.Test(t, func(t *testing.T) {
		test(&slotUsers{t, NewSlots(size), make(chan slotGrant, 100), map[string][]func(){}})
	})
}

func (u *slotUsers) start(ctx context.Context, identity string, calls int) {
	for range calls {
		go func() {
			if release, err := u.slots.Acquire(WithIdentity(ctx, identity)); err == nil {
				u.granted <- slotGrant{identity, release}
			}
		}()
	}
	u.settle()
}

func (u *slotUsers) finish(identity string, calls int) {
	for range calls {
		u.running[identity][0]()
		u.running[identity] = u.running[identity][1:]
		u.settle()
	}
}

func (u *slotUsers) settle() {
	synctest.Wait()
	for len(u.granted) > 0 {
		grant := <-u.granted
		u.running[grant.identity] = append(u.running[grant.identity], grant.release)
	}
}

func (u *slotUsers) wantRunning(want map[string]int) {
	u.t.Helper()
	got := map[string]int{}
	for identity, calls := range u.running {
		if len(calls) > 0 {
			got[identity] = len(calls)
		}
	}
	if !maps.Equal(got, want) {
		u.t.Errorf("running: %v, want %v", got, want)
	}
}

func TestBusyIdentityLeavesSlotsForOthers(t *testing.T) {
	withSlots(t, 10, func(u *slotUsers) {
		u.start(u.t.Context(), "busy", 30)
		u.wantRunning(map[string]int{"busy": 7})
		u.start(u.t.Context(), "also busy", 30)
		u.start(u.t.Context(), "quiet", 1)
		u.wantRunning(map[string]int{"busy": 7, "also busy": 1, "quiet": 1})
		u.finish("quiet", 1)
		u.finish("busy", 4)
		u.wantRunning(map[string]int{"busy": 3, "also busy": 4})
	})
}

func TestWorkWithoutAnIdentityUsesEverySlot(t *testing.T) {
	withSlots(t, 10, func(u *slotUsers) {
		u.start(u.t.Context(), "", 30)
		u.wantRunning(map[string]int{"": 10})
	})
}

func TestIdentitiesTakeTurnsAtOneSlot(t *testing.T) {
	withSlots(t, 1, func(u *slotUsers) {
		for _, identity := range []string{"a", "b", "c"} {
			u.start(u.t.Context(), identity, 5)
		}
		for _, identity := range []string{"a", "b", "c", "a", "b"} {
			u.wantRunning(map[string]int{identity: 1})
			u.finish(identity, 1)
		}
	})
}

func TestCancelledWaitTakesNoSlot(t *testing.T) {
	withSlots(t, 1, func(u *slotUsers) {
		ctx, cancel := context.WithCancel(u.t.Context())
		u.start(u.t.Context(), "first", 1)
		u.start(ctx, "impatient", 3)
		u.start(u.t.Context(), "last", 1)
		cancel()
		u.settle()
		u.finish("first", 1)
		u.wantRunning(map[string]int{"last": 1})
		u.finish("last", 1)
		if u.slots.free != 1 || len(u.slots.shares) != 0 {
			u.t.Errorf("%d slots are free, and %d identities remembered", u.slots.free, len(u.slots.shares))
		}
	})
}
