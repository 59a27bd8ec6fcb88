// Package console is the API of the Svelte pages. It holds only what all its users share: each call comes with a
// User, who owns the rest.
package console

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/server"
	"drawbridge/backend/storage"
)

// Event tells the pages what to ask for again. It carries no data.
type Event string

// The events.
const (
	StoreChanged     Event = "store"
	LogChanged       Event = "log"
	ApprovalsChanged Event = "approvals"
)

const pollInterval = 300 * time.Millisecond

// Console is the stores, the approval inbox and the HTTP server behind the pages. It is safe for concurrent use.
type Console struct {
	paths      storage.Paths
	version    string
	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	events     chan Event

	mu     sync.Mutex
	stores *admin.Admin // nil until they have opened
	inbox  *approval.Inbox
	sample *sampleData    // nil until somebody asks for it
	server *server.Server // nil unless it was started
	// revisions numbers the latest snapshot of the real stores (false) and of the sample (true).
	revisions    map[bool]revision
	lastRevision int
}

// New does no I/O, so that stores which cannot be opened become a message on the page.
func New(paths storage.Paths, version string) *Console {
	ctx, stop := context.WithCancel(context.Background())
	return &Console{
		paths: paths, version: version, ctx: ctx, stop: stop,
		events: make(chan Event), revisions: map[bool]revision{},
	}
}

// Events reports what any process changes in the stores. It has one reader, and is closed by Close.
func (c *Console) Events() <-chan Event { return c.events }

// Close stops the HTTP server, closes the stores and deletes the sample.
func (c *Console) Close() {
	c.stop()
	c.stopServer()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.background.Wait()
	close(c.events)
	if err := c.sample.close(); err != nil {
		slog.Warn("the sample data was not deleted", "error", err)
	}
	if c.stores != nil {
		_ = c.inbox.Close()
		_ = c.stores.Close() // everything is committed by now
	}
}

// open returns the real stores. After a failure, the next call tries again.
func (c *Console) open() (*admin.Admin, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stores != nil || c.ctx.Err() != nil {
		return c.stores, c.ctx.Err()
	}
	stores, err := admin.Open(c.paths, admin.Options{Client: "window"})
	if err != nil {
		return nil, err
	}
	inbox, err := stores.AttachApprover(c.ctx, "window")
	if err != nil {
		_ = stores.Close()
		return nil, err
	}
	c.stores, c.inbox = stores, inbox
	first, _ := stores.Pulse(c.ctx) // after a failure, the next pulse differs
	c.background.Go(func() { c.watch(first) })
	return stores, nil
}

func (c *Console) watch(last admin.Pulse) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-c.inbox.Changed():
			c.emit(ApprovalsChanged)
		case <-ticker.C:
			pulse, _ := c.stores.Pulse(c.ctx) // a failure is a change too: the page asks, and gets the error
			if pulse.Settings != last.Settings {
				c.emit(StoreChanged)
			}
			if pulse.LastRecord != last.LastRecord {
				c.emit(LogChanged)
			}
			last = pulse
		}
	}
}

func (c *Console) emit(event Event) {
	select {
	case c.events <- event:
	case <-c.ctx.Done():
	}
}

// User is the person behind a call. The window has one; a server would make one for each request.
type User interface {
	// Actor is who the audit log names.
	Actor() admin.Actor
	// Context ends when the user no longer waits for the answer.
	Context() context.Context
	// SearchContext is Context for a slow query, which the user's next query of the same kind makes useless.
	SearchContext(kind string) context.Context
	// WantsSample says that the user sees made-up data in place of the real stores, and can change nothing.
	WantsSample() bool
}

// API is what the pages call on behalf of one user: every exported method. The calls run concurrently.
type API struct {
	console *Console
	user    User
}

// For returns the API for a user. It has no state, so it can be made for each call.
func (c *Console) For(user User) *API { return &API{console: c, user: user} }

// own returns the real stores, acting as the user.
func (a *API) own() (*admin.Admin, error) { return a.asUser(a.console.open()) }

// shown returns the stores that the user's pages show.
func (a *API) shown() (*admin.Admin, error) {
	if a.user.WantsSample() {
		return a.asUser(a.console.openSample())
	}
	return a.own()
}

// writable is the only way to the stores for a call that changes anything.
func (a *API) writable() (*admin.Admin, error) {
	if a.user.WantsSample() {
		return nil, fault.New(fault.Refused, "nothing can be changed while sample data is shown").
			WithHint("Switch sample data off in Settings.").WithID("sample.readOnly")
	}
	return a.own()
}

func (a *API) asUser(stores *admin.Admin, err error) (*admin.Admin, error) {
	if err != nil {
		return nil, err
	}
	return stores.As(a.user.Actor()), nil
}

// BuildInfo says which program this is.
type BuildInfo struct {
	Version  string   `json:"version"`
	Platform string   `json:"platform"`
	Engines  []Engine `json:"engines"`
}

// Build is for the About page.
func (a *API) Build() BuildInfo {
	return BuildInfo{Version: a.console.version, Platform: runtime.GOOS + "/" + runtime.GOARCH, Engines: engines()}
}
