package sqlite

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

// setAccess goes region by region, as Windows protects only committed pages, of one allocation at a time.
func setAccess(memory []byte, allowed bool) error {
	protection := uint32(windows.PAGE_NOACCESS)
	if allowed {
		protection = windows.PAGE_READWRITE
	}
	start := uintptr(unsafe.Pointer(unsafe.SliceData(memory)))
	var failed error // one region's failure must not keep the others as they are
	var region windows.MemoryBasicInformation
	for at, end := start, start+uintptr(len(memory)); at < end; at += region.RegionSize {
		if err := windows.VirtualQuery(at, &region, unsafe.Sizeof(region)); err != nil {
			return errors.Join(failed, err)
		}
		if region.State == windows.MEM_COMMIT {
			err := windows.VirtualProtect(at, min(region.RegionSize, end-at), protection, new(uint32))
			failed = errors.Join(failed, err)
		}
	}
	return failed
}
