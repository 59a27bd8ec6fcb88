package sqlite

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// setAccess goes region by region, as Windows protects only committed pages, of one allocation at a time.
func setAccess(memory []byte, allowed bool) {
	protection := uint32(windows.PAGE_NOACCESS)
	if allowed {
		protection = windows.PAGE_READWRITE
	}
	start := uintptr(unsafe.Pointer(unsafe.SliceData(memory)))
	var region windows.MemoryBasicInformation
	for at, end := start, start+uintptr(len(memory)); at < end; at += region.RegionSize {
		if windows.VirtualQuery(at, &region, unsafe.Sizeof(region)) != nil {
			return
		}
		if region.State == windows.MEM_COMMIT {
			_ = windows.VirtualProtect(at, min(region.RegionSize, end-at), protection, new(uint32)) // nothing more can be done
		}
	}
}
