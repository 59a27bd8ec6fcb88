//go:build !desktop && !dev && !bindings

package desktop

import "drawbridge/backend/fault"

// Run fails in a build that has no window.
func Run(App) error {
	return fault.New(fault.Unavailable, "this is the headless build, which has no window").
		WithHint("For the window, install the desktop build, or run `make run` in the source folder.\n" +
			"`drawbridge --help` lists the commands, and `drawbridge demo` shows it at work.")
}
