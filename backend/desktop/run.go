//go:build desktop || dev || bindings

package desktop

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"

	"github.com/wailsapp/wails/v2"
	"github.com/wailsapp/wails/v2/pkg/menu"
	"github.com/wailsapp/wails/v2/pkg/options"
	"github.com/wailsapp/wails/v2/pkg/options/assetserver"
	"github.com/wailsapp/wails/v2/pkg/options/linux"
	"github.com/wailsapp/wails/v2/pkg/options/mac"

	"drawbridge/backend/console"
	"drawbridge/backend/fault"
)

// Run shows the window until it is closed.
func Run(app App) (err error) {
	leaveOwnConsole()
	defer func() {
		// Only GTK knows whether a display can be opened, and Wails panics with its answer.
		if cause := recover(); fmt.Sprint(cause) == "failed to init GTK" {
			err = fault.New(fault.Unavailable, "there is no display to open the window on").
				WithHint("Everything works without one: `drawbridge --help` lists the commands, " +
					"and `drawbridge --cli` serves a client.")
		} else if cause != nil {
			panic(cause)
		}
	}()
	// With WebKitGTK's own renderer, some drivers leave the window blank.
	if _, set := os.LookupEnv("WEBKIT_DISABLE_DMABUF_RENDERER"); !set && runtime.GOOS == "linux" {
		_ = os.Setenv("WEBKIT_DISABLE_DMABUF_RENDERER", "1")
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	system := &wailsSystem{started: make(chan struct{})}
	go system.forward(app.Console.Events())
	return wails.Run(wailsOptions(app, newWindow(ctx, app, system), system))
}

func wailsOptions(app App, window *Window, system *wailsSystem) *options.App {
	size := window.preferences.read().Window
	settings := &options.App{
		Title:          "Drawbridge",
		Width:          size.Width,
		Height:         size.Height,
		MinWidth:       smallestWindow.Width,
		MinHeight:      smallestWindow.Height,
		StartHidden:    true, // until the page has drawn itself in the right theme
		AssetServer:    &assetserver.Options{Assets: app.Pages},
		Bind:           []any{app.Console.For(window.user), window},
		ErrorFormatter: console.EncodeProblem,
		OnStartup:      system.start,
		OnBeforeClose: func(context.Context) bool {
			window.rememberSize()
			return false
		},
		// One window for each set of stores.
		SingleInstanceLock: &options.SingleInstanceLock{
			UniqueId:               fmt.Sprintf("drawbridge-%.8x", sha256.Sum256([]byte(app.Dir))),
			OnSecondInstanceLaunch: func(options.SecondInstanceData) { system.Raise() },
		},
		DragAndDrop: &options.DragAndDrop{DisableWebViewDrop: true},
		Linux: &linux.Options{
			Icon: app.Icon, ProgramName: "drawbridge", WebviewGpuPolicy: linux.WebviewGpuPolicyNever,
		},
		Mac: &mac.Options{About: &mac.AboutInfo{Title: "Drawbridge", Icon: app.Icon}},
	}
	if size.Maximised {
		settings.WindowStartState = options.Maximised
	}
	if runtime.GOOS == "darwin" { // where copy and paste need a menu
		settings.Menu = menu.NewMenuFromItems(menu.AppMenu(), menu.EditMenu(), menu.WindowMenu())
	}
	return settings
}
