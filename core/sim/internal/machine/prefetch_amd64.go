package machine

import "unsafe"

//go:noescape
func prefetch(first unsafe.Pointer, bytes, stride int)
