package maths

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// texts has the strings that the program has been given, in memory that is never freed.
var texts sync.Map

// ReturnText is Return for a string.
func (c *Call) ReturnText(text string) {
	kept, ok := texts.Load(text)
	if !ok {
		page, err := unix.Mmap(-1, 0, len(text)+1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		if err != nil {
			return
		}
		copy(page, text)
		kept, _ = texts.LoadOrStore(text, page)
	}
	c.Return(uint64(uintptr(unsafe.Pointer(&kept.([]byte)[0]))))
}
