// Package desktop is the window around the pages. It has what belongs to the one person at this machine: dialogs,
// notifications, preferences, and the console's user.
package desktop

import (
	"context"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"

	"drawbridge/backend/admin"
	"drawbridge/backend/console"
)

// App is what Run shows.
type App struct {
	Console *console.Console
	// Dir is the stores' folder. It holds the preferences, and only one window opens for it.
	Dir   string
	Pages fs.FS
	Icon  []byte
}

// system is what the window needs of the operating system.
type system interface {
	Show()
	Raise()
	Notify(title, body string) error
	Size() WindowSize
	Copy(text string) error
	ChooseFile(title string) (string, error)
	ChooseDestination(title, name string) (string, error)
}

// Window is what the pages call beside the console's API: every exported method.
type Window struct {
	system      system
	console     *console.Console
	user        *localUser
	preferences *preferenceFile
}

func newWindow(ctx context.Context, app App, system system) *Window {
	return &Window{
		system:      system,
		console:     app.Console,
		user:        &localUser{ctx: ctx, searches: map[string]context.CancelFunc{}},
		preferences: &preferenceFile{path: filepath.Join(app.Dir, "window.json")},
	}
}

// Show makes the window visible, once the page has drawn itself.
func (w *Window) Show() { w.system.Show() }

// Alert brings the window to the front with a desktop notification. The page words it, in the operator's language.
func (w *Window) Alert(title, body string) {
	w.system.Raise()
	if err := w.system.Notify(title, body); err != nil {
		slog.Debug("the desktop showed no notification", "error", err)
	}
}

// Copy puts text on the clipboard.
func (w *Window) Copy(text string) error { return w.system.Copy(text) }

// ChooseFile asks for a file to read. It returns "" when the person cancels.
func (w *Window) ChooseFile(title string) (string, error) { return w.system.ChooseFile(title) }

// ChooseDestination asks where to save a file. It returns "" when the person cancels.
func (w *Window) ChooseDestination(title, name string) (string, error) {
	return w.system.ChooseDestination(title, name)
}

// SetSample switches the sample data on or off. It is off again at the next start.
func (w *Window) SetSample(on bool) error {
	if on {
		if err := w.console.PrepareSample(); err != nil {
			return err
		}
	}
	w.user.sample.Store(on)
	return nil
}

// localUser is the console.User of the window: whoever runs this process.
type localUser struct {
	ctx    context.Context
	sample atomic.Bool

	mu       sync.Mutex
	searches map[string]context.CancelFunc // the newest of each kind
}

func (u *localUser) Actor() admin.Actor       { return admin.Actor{Client: "window"} }
func (u *localUser) Context() context.Context { return u.ctx }
func (u *localUser) WantsSample() bool        { return u.sample.Load() }

func (u *localUser) SearchContext(kind string) (ctx context.Context) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if cancel := u.searches[kind]; cancel != nil {
		cancel()
	}
	ctx, u.searches[kind] = context.WithCancel(u.ctx)
	return ctx
}
