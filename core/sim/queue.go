package sim

// queue is first in, first out. A pointer to an item is good until the next push.
type queue[T any] struct {
	// ring has a power of two of items, and the k-th ever pushed is at k modulo that.
	ring       []T
	head, tail int
}

func newQueue[T any]() queue[T] { return queue[T]{ring: make([]T, 1)} }

func (q *queue[T]) len() int  { return q.tail - q.head }
func (q *queue[T]) front() *T { return &q.ring[q.head&(len(q.ring)-1)] }
func (q *queue[T]) back() *T  { return &q.ring[(q.tail-1)&(len(q.ring)-1)] }

func (q *queue[T]) push() *T {
	if q.tail-q.head == len(q.ring) {
		q.ring = append(q.ring, q.ring...) // each item is then at both of the places that it may have
	}
	item := &q.ring[q.tail&(len(q.ring)-1)]
	q.tail++
	*item = *new(T)
	return item
}

func (q *queue[T]) pop() *T {
	q.head++
	return &q.ring[(q.head-1)&(len(q.ring)-1)]
}
