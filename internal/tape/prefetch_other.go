//go:build !amd64

package tape

// Prefetch is a hint that only amd64 takes.
func Prefetch(*Tape, int) {}

// PrefetchTouches is another.
func PrefetchTouches(*Level) {}
