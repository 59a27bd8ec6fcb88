package main

import (
	"context"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/mcp"
	"drawbridge/backend/storage"
)

//go:generate env tsoutputtype=interfaces go run -tags bindings .

// desktop is what the app needs of its window.
type desktop interface {
	Emit(event string)
	Show()
	Raise()
	Notify(title, body string) error
	Size() WindowSize
	Copy(text string) error
	// ChooseFile and ChooseDestination return "" when the person cancels.
	ChooseFile(title string) (string, error)
	ChooseDestination(title, name string) (string, error)
}

// The events that tell the page what to ask for again.
const (
	storeChanged     = "store"
	logChanged       = "log"
	approvalsChanged = "approvals"
)

const pulseEvery = 300 * time.Millisecond

// App is what the page can call: every exported method is a binding. They run concurrently.
type App struct {
	paths       storage.Paths
	desktop     desktop
	preferences *preferenceFile
	ctx         context.Context
	stop        context.CancelFunc
	background  sync.WaitGroup

	logSearch, logChart, tree, matching, scan newestOnly

	mu     sync.Mutex
	admin  *admin.Admin // nil until the stores have opened
	inbox  *approval.Inbox
	sample *sampleData // nil unless the switch is on
	server *mcp.HTTP   // nil unless it was started

	lastShown *storage.Snapshot
	revision  int
}

// newApp does no I/O. Stores that cannot be opened are then a message in the window, and not a window that never comes.
func newApp(paths storage.Paths, window desktop) *App {
	ctx, stop := context.WithCancel(context.Background())
	preferences := &preferenceFile{path: filepath.Join(paths.Dir(), "window.json")}
	return &App{paths: paths, desktop: window, preferences: preferences, ctx: ctx, stop: stop}
}

// own returns the operator's own stores, and opens them if need be.
func (a *App) own() (*admin.Admin, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.admin != nil || a.ctx.Err() != nil {
		return a.admin, a.ctx.Err()
	}
	opened, err := admin.Open(a.paths, admin.Options{Client: "window"})
	if err != nil {
		return nil, err
	}
	inbox, err := approval.Attach(a.paths.Dir(), "window")
	if err != nil {
		_ = opened.Close()
		return nil, err
	}
	a.admin, a.inbox = opened, inbox
	first, _ := opened.Pulse(a.ctx) // after a failure, the next pulse differs
	a.background.Go(func() { a.watch(opened, inbox, first) })
	return opened, nil
}

// shown returns the stores that the pages show.
func (a *App) shown() (*admin.Admin, error) {
	if sample := a.currentSample(); sample != nil {
		return sample.admin, nil
	}
	return a.own()
}

// writable is the only way to the stores for a binding that changes anything.
func (a *App) writable() (*admin.Admin, error) {
	if a.currentSample() != nil {
		return nil, fault.New(fault.Refused, "nothing can be changed while sample data is shown").
			WithHint("Switch sample data off in Settings.").WithID("sample.readOnly")
	}
	return a.own()
}

// watch tells the page of what any process changes.
func (a *App) watch(stores *admin.Admin, inbox *approval.Inbox, last admin.Pulse) {
	ticker := time.NewTicker(pulseEvery)
	defer ticker.Stop()
	for {
		select {
		case <-a.ctx.Done():
			return
		case <-inbox.Changed():
			a.desktop.Emit(approvalsChanged)
		case <-ticker.C:
			pulse, _ := stores.Pulse(a.ctx) // a failure is a change too: the page asks, and gets the error
			if pulse.Settings != last.Settings {
				a.desktop.Emit(storeChanged)
			}
			if pulse.LastRecord != last.LastRecord {
				a.desktop.Emit(logChanged)
			}
			last = pulse
		}
	}
}

func (a *App) close() {
	a.stop()
	a.background.Wait()
	a.StopServer()
	_ = a.SetSample(false)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.admin != nil {
		_ = a.inbox.Close()
		_ = a.admin.Close()
	}
}

// newestOnly cancels a query when a newer one takes its place.
type newestOnly struct {
	mu     sync.Mutex
	cancel context.CancelFunc
}

func (n *newestOnly) begin(parent context.Context) (ctx context.Context) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.cancel != nil {
		n.cancel()
	}
	ctx, n.cancel = context.WithCancel(parent)
	return ctx
}

// Show makes the window visible, once the page has drawn itself.
func (a *App) Show() { a.desktop.Show() }

// Copy puts text on the clipboard.
func (a *App) Copy(text string) error { return a.desktop.Copy(text) }

// ChooseFile asks for a file to read. It returns "" when the person cancels.
func (a *App) ChooseFile(title string) (string, error) { return a.desktop.ChooseFile(title) }

// BuildInfo says which program this is.
type BuildInfo struct {
	Version  string `json:"version"`
	Platform string `json:"platform"`
}

// Build is for the About page.
func (a *App) Build() BuildInfo {
	return BuildInfo{Version: version, Platform: runtime.GOOS + "/" + runtime.GOARCH}
}
