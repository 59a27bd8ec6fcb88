//go:build (desktop || dev || bindings) && !windows

package desktop

func leaveOwnConsole() {}
