package machine

import "unsafe"

// Span is some memory to prefetch. It keeps nothing alive, and does no harm once that has moved.
type Span struct{ first, bytes uintptr }

// SpanOf returns that of some items.
func SpanOf[T any](items []T) Span {
	return Span{uintptr(unsafe.Pointer(unsafe.SliceData(items))), uintptr(len(items)) * unsafe.Sizeof(*new(T))}
}

// SpanAt returns that of so many items from one on, even past their end.
func SpanAt[T any](items []T, first, count int) Span {
	size := unsafe.Sizeof(*new(T))
	return Span{uintptr(unsafe.Pointer(unsafe.SliceData(items))) + uintptr(first)*size, uintptr(count) * size}
}

// SpanOfOne returns that of an item, which may be nil.
func SpanOfOne[T any](item *T) Span {
	return Span{uintptr(unsafe.Pointer(item)), unsafe.Sizeof(*item)}
}
