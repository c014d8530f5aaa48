//go:build !amd64

package machine

import "unsafe"

func prefetch(unsafe.Pointer, int, int) {}
