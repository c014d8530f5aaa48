package machine

import "unsafe"

const lineBytes = 64

// Prefetch starts to bring items into the cache, and does not wait for them.
func Prefetch[T any](items []T) {
	prefetch(unsafe.Pointer(unsafe.SliceData(items)), len(items)*int(unsafe.Sizeof(*new(T))), lineBytes)
}

// PrefetchOne does the same for one.
func PrefetchOne[T any](item *T) {
	prefetch(unsafe.Pointer(item), int(unsafe.Sizeof(*item)), lineBytes)
}
