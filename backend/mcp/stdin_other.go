//go:build !linux

package mcp

import "os"

// OpenStdin returns the standard input as it is. The gain from polling it has been measured only on Linux.
func OpenStdin() (in *os.File, restore func()) { return os.Stdin, func() {} }
