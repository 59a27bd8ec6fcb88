//go:build (desktop || dev || bindings) && !windows

package main

func leaveOwnConsole() {}
