package main

import (
	"embed"

	"drawbridge/backend/console"
	"drawbridge/backend/desktop"
	"drawbridge/backend/storage"
)

//go:generate env tsoutputtype=interfaces go run -tags bindings .

//go:embed all:frontend/dist
var pages embed.FS

//go:embed build/appicon.png
var icon []byte

// runWindow shows the desktop app until it is closed.
func runWindow() error {
	paths, err := storage.Locate()
	if err != nil {
		return err
	}
	service := console.New(paths, version)
	defer service.Close()
	return desktop.Run(desktop.App{Console: service, Dir: paths.Dir(), Pages: pages, Icon: icon})
}
