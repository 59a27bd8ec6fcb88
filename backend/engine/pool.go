package engine

import (
	"context"
	"sync"
	"time"
)

const (
	// MaxConnections is the most connections that one process uses at once for the calls to one database.
	MaxConnections = 10
	// idleTimeout is how long the most recently used connection stays open. The others close after spareTimeout.
	idleTimeout  = 30 * time.Second
	spareTimeout = 2 * time.Second
	// A connection that has been idle for probeAfter must answer a ping within probeTimeout before it is used.
	probeAfter   = time.Second
	probeTimeout = 2 * time.Second
)

// Driver tells a Pool how to handle one engine's connections.
type Driver[C any] struct {
	Connect func(ctx context.Context) (*C, error)
	// Ping makes one round trip, and returns as soon as ctx ends. It is nil where there is no network.
	Ping func(ctx context.Context, conn *C) error
	// Close does not wait for the server to answer.
	Close func(conn *C)
}

// Pool limits an engine's connections, and keeps them open for a short while between calls. It hands out the one
// that was used last. It is safe for concurrent use.
type Pool[C any] struct {
	config Config
	driver Driver[C]
	slots  *Slots
	now    func() time.Time

	mutex   sync.Mutex
	inUse   map[*C]func() // frees the slot of each
	idle    []idleConn[C] // oldest first
	sweeper *time.Timer
	closed  bool
}

type idleConn[C any] struct {
	conn  *C
	since time.Time
	// suspect says that another connection has failed since, so this one must be pinged however fresh it is.
	suspect bool
}

// age is the longer of the times by the two clocks. The monotonic one stops while the machine sleeps, and the
// wall clock can be set back.
func (i idleConn[C]) age(now time.Time) time.Duration {
	return max(now.Sub(i.since), now.Round(0).Sub(i.since.Round(0)))
}

// NewPool does no I/O. At most size connections are in use at once.
func NewPool[C any](config Config, size int, driver Driver[C]) *Pool[C] {
	return &Pool[C]{config: config, driver: driver, slots: NewSlots(size), now: time.Now, inUse: map[*C]func(){}}
}

// Acquire waits for a free slot, and returns a connection that the caller must Release or Discard exactly once.
// A reused connection may still have been closed by the server a moment ago: see Replace.
func (p *Pool[C]) Acquire(ctx context.Context) (conn *C, reused bool, err error) {
	freeSlot, err := p.slots.Acquire(ctx)
	if err != nil {
		return nil, false, err
	}
	defer func() {
		if conn == nil {
			freeSlot()
		} else {
			p.putSlot(conn, freeSlot)
		}
	}()
	if p.config.Precheck != nil {
		if err := p.config.Precheck(); err != nil {
			return nil, false, err
		}
	}
	conn = p.takeLive(ctx)
	if conn != nil {
		return conn, true, nil
	}
	conn, err = p.connect(ctx)
	return conn, false, err
}

func (p *Pool[C]) putSlot(conn *C, free func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.inUse[conn] = free
}

func (p *Pool[C]) takeSlot(conn *C) (free func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	free = p.inUse[conn]
	delete(p.inUse, conn)
	return free
}

// takeLive returns the newest idle connection. If that one is dead, so are the older ones, and all are closed.
func (p *Pool[C]) takeLive(ctx context.Context) *C {
	p.mutex.Lock()
	if len(p.idle) == 0 {
		p.mutex.Unlock()
		return nil
	}
	newest := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	p.mutex.Unlock()

	if p.isLive(ctx, newest) {
		return newest.conn
	}
	p.driver.Close(newest.conn)
	p.closeIdle()
	return nil
}

func (p *Pool[C]) isLive(ctx context.Context, idle idleConn[C]) bool {
	age := idle.age(p.now())
	if age >= idleTimeout { // the machine slept through the sweep
		return false
	}
	if p.driver.Ping == nil || age < probeAfter && !idle.suspect {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return p.driver.Ping(ctx, idle.conn) == nil
}

func (p *Pool[C]) connect(ctx context.Context) (*C, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	conn, err := p.driver.Connect(ctx)
	if err == nil {
		return conn, nil
	}
	if p.config.ExplainFailure != nil {
		err = p.config.ExplainFailure(err)
	}
	return nil, err
}

// Replace opens a new connection in the slot of a dead one, and closes the dead one and all idle ones. If it
// fails, the caller still holds the dead one, and must Discard it.
func (p *Pool[C]) Replace(ctx context.Context, dead *C) (*C, error) {
	p.closeIdle()
	conn, err := p.connect(ctx)
	if err == nil {
		p.putSlot(conn, p.takeSlot(dead))
		p.driver.Close(dead)
	}
	return conn, err
}

// Release takes back a connection that is outside any transaction and fit for the next call.
func (p *Pool[C]) Release(conn *C) {
	freeSlot := p.takeSlot(conn)
	defer freeSlot()
	p.mutex.Lock()
	if p.closed {
		p.mutex.Unlock()
		p.driver.Close(conn)
		return
	}
	defer p.mutex.Unlock()
	p.idle = append(p.idle, idleConn[C]{conn: conn, since: p.now()})
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(spareTimeout, p.sweep)
	}
}

// Discard closes a connection that is broken, or whose state is not known.
func (p *Pool[C]) Discard(conn *C) {
	freeSlot := p.takeSlot(conn)
	defer freeSlot()
	p.driver.Close(conn)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for i := range p.idle {
		p.idle[i].suspect = true
	}
}

// sweep closes the connections that have been idle for too long.
func (p *Pool[C]) sweep() {
	p.mutex.Lock()
	var expired []*C
	for len(p.idle) > 0 {
		limit := spareTimeout
		if len(p.idle) == 1 {
			limit = idleTimeout
		}
		if p.idle[0].age(p.now()) < limit {
			break
		}
		expired = append(expired, p.idle[0].conn)
		p.idle = p.idle[1:]
	}
	p.sweeper = nil
	if len(p.idle) > 0 {
		p.sweeper = time.AfterFunc(spareTimeout, p.sweep)
	} else {
		p.idle = nil // lets go of the closed connections' memory
	}
	p.mutex.Unlock()
	for _, conn := range expired {
		p.driver.Close(conn)
	}
}

func (p *Pool[C]) closeIdle() {
	p.mutex.Lock()
	all := p.idle
	p.idle = nil
	p.mutex.Unlock()
	for _, idle := range all {
		p.driver.Close(idle.conn)
	}
}

// Close closes the idle connections, and each of the others when it is released. A call that began before a
// connection was edited can still Acquire one.
func (p *Pool[C]) Close() {
	p.mutex.Lock()
	p.closed = true
	p.mutex.Unlock()
	p.closeIdle()
}
