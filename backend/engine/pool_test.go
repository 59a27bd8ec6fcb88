package engine

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// fakeServer counts what a pool does. The connections that were opened before its last outage never answer.
type fakeServer struct{ open, pings, outages atomic.Int64 }

type fakeConn struct{ outages int64 }

func (s *fakeServer) pool(t *testing.T) *Pool[fakeConn] {
	pool := NewPool(Config{}, 4, Driver[fakeConn]{
		Connect: func(context.Context) (*fakeConn, error) {
			s.open.Add(1)
			return &fakeConn{s.outages.Load()}, nil
		},
		Ping: func(ctx context.Context, conn *fakeConn) error {
			s.pings.Add(1)
			if conn.outages != s.outages.Load() {
				<-ctx.Done()
			}
			return ctx.Err()
		},
		Close: func(*fakeConn) { s.open.Add(-1) },
	})
	t.Cleanup(pool.Close)
	return pool
}

func (s *fakeServer) want(t *testing.T, open, pings int64) {
	t.Helper()
	synctest.Wait()
	if s.open.Load() != open || s.pings.Load() != pings {
		t.Errorf("%d are open after %d pings; want %d after %d", s.open.Load(), s.pings.Load(), open, pings)
	}
}

func acquire(t *testing.T, pool *Pool[fakeConn], count int) (conns []*fakeConn) {
	t.Helper()
	for range count {
		conn, _, err := pool.Acquire(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		conns = append(conns, conn)
	}
	return conns
}

func burst(t *testing.T, pool *Pool[fakeConn], count int) {
	t.Helper()
	for _, conn := range acquire(t, pool, count) {
		pool.Release(conn)
	}
}

// poolTest runs on a simulated clock, with four connections that have just become idle.
func poolTest(t *testing.T, name string, test func(*testing.T, *fakeServer, *Pool[fakeConn])) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			server := &fakeServer{}
			pool := server.pool(t)
			burst(t, pool, 4)
			test(t, server, pool)
		})
	})
}

func TestPool(t *testing.T) {
	poolTest(t, "idle connections close", func(t *testing.T, server *fakeServer, pool *Pool[fakeConn]) {
		burst(t, pool, 4)
		server.want(t, 4, 0)
		time.Sleep(5 * time.Second)
		server.want(t, 1, 0)
		burst(t, pool, 1)
		server.want(t, 1, 1)
		time.Sleep(35 * time.Second)
		server.want(t, 0, 1)
	})
	poolTest(t, "one probe replaces all", func(t *testing.T, server *fakeServer, pool *Pool[fakeConn]) {
		server.outages.Add(1)
		time.Sleep(probeAfter)
		burst(t, pool, 2)
		server.want(t, 2, 1)
	})
	poolTest(t, "a long sleep needs no probe", func(t *testing.T, server *fakeServer, pool *Pool[fakeConn]) {
		pool.now = func() time.Time { return time.Now().Add(time.Hour) }
		burst(t, pool, 1)
		server.want(t, 1, 0)
	})
	poolTest(t, "a failure has the others probed", func(t *testing.T, server *fakeServer, pool *Pool[fakeConn]) {
		server.outages.Add(1)
		pool.Discard(acquire(t, pool, 1)[0])
		burst(t, pool, 1)
		server.want(t, 1, 1)
	})
	poolTest(t, "Replace keeps the slot", func(t *testing.T, server *fakeServer, pool *Pool[fakeConn]) {
		if _, err := pool.Replace(t.Context(), acquire(t, pool, 1)[0]); err != nil {
			t.Fatal(err)
		}
		server.want(t, 1, 0)
		acquire(t, pool, 3)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, _, err := pool.Acquire(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a fifth connection: got %v", err)
		}
	})
	poolTest(t, "a late call leaves nothing open", func(t *testing.T, server *fakeServer, pool *Pool[fakeConn]) {
		pool.Close()
		burst(t, pool, 1)
		server.want(t, 0, 0)
	})
}
