package machine

// Prefetch starts to bring memory into the cache, and does not wait for it.
//
//go:noescape
func Prefetch(spans ...Span)
