//go:build desktop || dev || bindings

package main

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"os"
	goruntime "runtime"

	"github.com/wailsapp/wails/v2"
	"github.com/wailsapp/wails/v2/pkg/menu"
	"github.com/wailsapp/wails/v2/pkg/options"
	"github.com/wailsapp/wails/v2/pkg/options/assetserver"
	"github.com/wailsapp/wails/v2/pkg/options/linux"
	"github.com/wailsapp/wails/v2/pkg/options/mac"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

//go:embed all:frontend/dist
var assets embed.FS

//go:embed build/appicon.png
var icon []byte

// runWindow shows the desktop app until it is closed.
func runWindow() (err error) {
	paths, err := storage.Locate()
	if err != nil {
		return err
	}
	leaveOwnConsole()
	defer func() {
		// Only GTK knows whether a display can be opened, and Wails panics with its answer.
		if cause := recover(); fmt.Sprint(cause) == "failed to init GTK" {
			err = fault.New(fault.Unavailable, "there is no display to open the window on").
				WithHint("Everything works without one: `drawbridge --help` lists the commands, and `drawbridge --cli` serves a client.")
		} else if cause != nil {
			panic(cause)
		}
	}()
	// With WebKitGTK's own renderer, some drivers leave the window blank.
	if _, set := os.LookupEnv("WEBKIT_DISABLE_DMABUF_RENDERER"); !set && goruntime.GOOS == "linux" {
		_ = os.Setenv("WEBKIT_DISABLE_DMABUF_RENDERER", "1")
	}
	window := &wailsWindow{started: make(chan struct{})}
	app := newApp(paths, window)
	defer app.close()
	return wails.Run(windowOptions(app, window))
}

func windowOptions(app *App, window *wailsWindow) *options.App {
	size := app.preferences.read().Window
	settings := &options.App{
		Title:          "Drawbridge",
		Width:          size.Width,
		Height:         size.Height,
		MinWidth:       smallestWindow.Width,
		MinHeight:      smallestWindow.Height,
		StartHidden:    true, // until the page has drawn itself in the right theme
		AssetServer:    &assetserver.Options{Assets: assets},
		Bind:           []any{app},
		ErrorFormatter: encodeProblem,
		OnStartup:      window.start,
		OnBeforeClose: func(context.Context) bool {
			app.rememberSize()
			return false
		},
		// One window for each set of stores.
		SingleInstanceLock: &options.SingleInstanceLock{
			UniqueId:               fmt.Sprintf("drawbridge-%.8x", sha256.Sum256([]byte(app.paths.Dir()))),
			OnSecondInstanceLaunch: func(options.SecondInstanceData) { window.Raise() },
		},
		DragAndDrop: &options.DragAndDrop{DisableWebViewDrop: true},
		Linux:       &linux.Options{Icon: icon, ProgramName: "drawbridge", WebviewGpuPolicy: linux.WebviewGpuPolicyNever},
		Mac:         &mac.Options{About: &mac.AboutInfo{Title: "Drawbridge", Icon: icon}},
	}
	if size.Maximised {
		settings.WindowStartState = options.Maximised
	}
	if goruntime.GOOS == "darwin" { // where copy and paste need a menu
		settings.Menu = menu.NewMenuFromItems(menu.AppMenu(), menu.EditMenu(), menu.WindowMenu())
	}
	return settings
}
