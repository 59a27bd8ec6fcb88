//go:build desktop || dev || bindings

package desktop

import (
	"context"
	"crypto/rand"
	"sync"

	"drawbridge/backend/console"

	"github.com/wailsapp/wails/v2/pkg/runtime"
)

// wailsSystem is the operating system as Wails gives it.
type wailsSystem struct {
	ctx           context.Context
	started       chan struct{}
	notifications sync.Once
}

func (w *wailsSystem) start(ctx context.Context) {
	w.ctx = ctx
	close(w.started)
}

// context waits for the start, which runs beside the page's first calls.
func (w *wailsSystem) context() context.Context {
	<-w.started
	return w.ctx
}

func (w *wailsSystem) forward(events <-chan console.Event) {
	for event := range events {
		runtime.EventsEmit(w.context(), string(event))
	}
}

func (w *wailsSystem) Show() { runtime.WindowShow(w.context()) }

func (w *wailsSystem) Raise() {
	ctx := w.context()
	runtime.WindowShow(ctx)
	runtime.WindowUnminimise(ctx)
	// Window managers that refuse to hand over the focus still honour this.
	runtime.WindowSetAlwaysOnTop(ctx, true)
	runtime.WindowSetAlwaysOnTop(ctx, false)
}

func (w *wailsSystem) Notify(title, body string) error {
	ctx := w.context()
	w.notifications.Do(func() {
		if runtime.InitializeNotifications(ctx) == nil {
			runtime.OnNotificationResponse(ctx, func(runtime.NotificationResult) { w.Raise() })
			_, _ = runtime.RequestNotificationAuthorization(ctx) // sending fails if it is refused
		}
	})
	return runtime.SendNotification(ctx, runtime.NotificationOptions{ID: rand.Text(), Title: title, Body: body})
}

func (w *wailsSystem) Size() WindowSize {
	width, height := runtime.WindowGetSize(w.context())
	return WindowSize{Width: width, Height: height, Maximised: runtime.WindowIsMaximised(w.context())}
}

func (w *wailsSystem) Copy(text string) error { return runtime.ClipboardSetText(w.context(), text) }

func (w *wailsSystem) ChooseFile(title string) (string, error) {
	return runtime.OpenFileDialog(w.context(), runtime.OpenDialogOptions{Title: title, ShowHiddenFiles: true})
}

func (w *wailsSystem) ChooseDestination(title, name string) (string, error) {
	return runtime.SaveFileDialog(w.context(), runtime.SaveDialogOptions{Title: title, DefaultFilename: name})
}
