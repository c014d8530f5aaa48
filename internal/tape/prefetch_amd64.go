package tape

// Prefetch asks for every column's memory around an event, so that the waits for it overlap.
// It reads nothing, so the event may be past the end.
//
//go:noescape
func Prefetch(t *Tape, event int)

// PrefetchTouches asks for a side's best level in one book and in the next few, which may be past the end.
//
//go:noescape
func PrefetchTouches(best *Level)
