//go:build desktop || dev || bindings

package desktop

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// leaveOwnConsole closes a console that was opened for this process alone.
//
// The .exe is a console program, since a shell does not wait for any other kind and would compete with it for a typed
// password or approval. Its manifest asks for no console to be opened, which Windows ignores before 11 24H2.
func leaveOwnConsole() {
	kernel := windows.NewLazySystemDLL("kernel32.dll")
	var process uint32
	sharers, _, _ := kernel.NewProc("GetConsoleProcessList").Call(uintptr(unsafe.Pointer(&process)), 1)
	if sharers != 1 {
		return
	}
	// Windows reuses the numbers of closed handles, so a later message could otherwise land in any open file.
	for id, file := range map[uint32]*os.File{
		windows.STD_INPUT_HANDLE:  os.Stdin,
		windows.STD_OUTPUT_HANDLE: os.Stdout,
		windows.STD_ERROR_HANDLE:  os.Stderr,
	} {
		var mode uint32
		if windows.GetConsoleMode(windows.Handle(file.Fd()), &mode) == nil {
			_ = file.Close()
			_ = windows.SetStdHandle(id, 0)
		}
	}
	_, _, _ = kernel.NewProc("FreeConsole").Call()
}
