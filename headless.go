//go:build !desktop && !dev && !bindings

package main

import "drawbridge/backend/fault"

func runWindow() error {
	return fault.New(fault.Unavailable, "this is the headless build, which has no window").
		WithHint("For the window, install the desktop build, or run `make run` in the source folder.\n" +
			"`drawbridge --help` lists the commands, and `drawbridge demo` shows it at work.")
}
