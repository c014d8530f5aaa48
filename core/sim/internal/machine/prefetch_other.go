//go:build !amd64

package machine

// Prefetch does nothing.
func Prefetch(...Span) {}
