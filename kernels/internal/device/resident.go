package device

import (
	"context"
	"slices"
	"sync"

	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/progress"
	"fxt/kernels/internal/abi"
)

// Columns locates a tape on the device. Each address but Used and OrderMoves is that of row 0.
type Columns struct {
	Exchange, Local, Books, Touches, Records, UsedAt, Used abi.Address
	// These can be read only if the tape has orders.
	OrderMovesAt, OrderMoves abi.Address
}

// each follows the order of tape.Columns.
func (c *Columns) each() [tape.ColumnCount]*abi.Address {
	return [...]*abi.Address{
		&c.Exchange, &c.Local, &c.Books, &c.Touches, &c.Records, &c.UsedAt, &c.Used, &c.OrderMovesAt, &c.OrderMoves,
	}
}

var eventBytes = [tape.ColumnCount]int{
	SizeOf[int64](1), SizeOf[int64](1), SizeOf[tape.Book](1), SizeOf[tape.Touch](1), SizeOf[tape.Record](1),
	SizeOf[uint32](1), 0, SizeOf[uint32](1), 0,
}

// from returns the columns whose row 0 is the given row, which may be negative.
func (c Columns) from(row int) Columns {
	for k, address := range c.each() {
		*address += abi.Address(row * eventBytes[k])
	}
	return c
}

// TapeBytes is the most that so many of a tape's events take on the device.
func TapeBytes(t *tape.Tape, events int) int {
	begin, end := t.MovesSpan()
	bytes := SizeOf[tape.Level](len(t.Used)) + SizeOf[tape.OrderMove](end-begin) + tape.ColumnCount*Alignment
	for k, column := range t.Columns() {
		if len(column) > 0 {
			bytes += events * eventBytes[k]
		}
	}
	return bytes
}

// UploadTape tells done the size of each column that it has copied.
func (a *Arena) UploadTape(ctx context.Context, t *tape.Tape, done func(bytes int)) (c Columns) {
	part := *t
	begin, end := t.MovesSpan()
	part.OrderMoves = t.OrderMoves[begin:end]
	for k, column := range part.Columns() {
		*c.each()[k] = a.Upload(ctx, column)
		done(len(column))
	}
	c.OrderMoves -= abi.Address(SizeOf[tape.OrderMove](begin))
	return c
}

// uploadBlock puts a tape in one allocation, which starts at Exchange.
func (d *Device) uploadBlock(ctx context.Context, t *tape.Tape, done func(bytes int)) (Columns, error) {
	memory := Arena{Driver: d.Driver}
	memory.Reserve(TapeBytes(t, t.Len()))
	columns := memory.UploadTape(ctx, t, done)
	if memory.Err != nil {
		memory.Free()
		return Columns{}, Failure(memory.Err)
	}
	return columns, nil
}

// resident is a dataset's place on the device, which it may lose and take again.
type resident struct {
	pool *pool
	// uploading is a lock for which a cancelled call need not wait.
	uploading chan struct{}
	// These are under the pool's lock. columns is zero while the dataset is not there.
	columns Columns
	users   int
}

func (d *Device) residentOf(data *market.Dataset) *resident {
	return data.Tape().Whole.CopyOn(d, func() tape.Copy {
		return &resident{pool: d.pool, uploading: make(chan struct{}, 1)}
	}).(*resident)
}

func (r *resident) state() (held, inUse bool) {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	return r.columns != Columns{}, r.users > 0
}

// use returns a nil release if the dataset is not there. Its uploader passes the columns.
func (r *resident) use(uploaded ...Columns) (_ Columns, release func()) {
	p := r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(uploaded) > 0 {
		r.columns, p.datasets = uploaded[0], append(p.datasets, r)
	}
	if r.columns == (Columns{}) {
		return Columns{}, nil
	}
	r.users++
	return r.columns, sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		r.users--
		if at := slices.Index(p.datasets, r); at >= 0 {
			p.datasets = append(slices.Delete(p.datasets, at, at+1), r)
		}
	})
}

// Free is called once the dataset's last reference is closed.
func (r *resident) Free() {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	r.drop()
}

// DropIfIdle takes a dataset off the device, unless it is in use.
func (d *Device) DropIfIdle(data *market.Dataset) {
	r := d.residentOf(data)
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	if r.users == 0 {
		r.drop()
	}
}

// drop needs the pool's lock.
func (r *resident) drop() {
	if r.pool.spare.of == r {
		r.pool.dropSpare()
	}
	if at := slices.Index(r.pool.datasets, r); at >= 0 {
		r.pool.free(r.columns.Exchange)
		r.columns, r.pool.datasets = Columns{}, slices.Delete(r.pool.datasets, at, at+1)
	}
}

// Holds reports whether a dataset is on the device.
func (d *Device) Holds(data *market.Dataset) bool {
	held, _ := d.residentOf(data).state()
	return held
}

// Takes returns how much of the device's room using all of a dataset takes. An idle one counts as room until then.
func (d *Device) Takes(data *market.Dataset) int64 {
	if _, inUse := d.residentOf(data).state(); inUse {
		return 0
	}
	whole := &data.Tape().Whole.Tape
	return int64(TapeBytes(whole, whole.Len()))
}

// Upload puts all of a dataset on the device, unless it is there. Views share it.
func (d *Device) Upload(ctx context.Context, data *market.Dataset) error {
	_, release, err := d.Pin(ctx, data)
	if err == nil {
		release()
	}
	return err
}

// Pin uploads all of a dataset unless it is there, and keeps it from eviction until release.
// The columns are the view's.
func (d *Device) Pin(ctx context.Context, data *market.Dataset) (_ Columns, release func(), _ error) {
	view, r := data.Tape(), d.residentOf(data)
	select {
	case r.uploading <- struct{}{}:
		defer func() { <-r.uploading }()
	case <-ctx.Done():
		return Columns{}, nil, ctx.Err()
	}
	columns, release := r.use()
	if release == nil {
		var done int64
		uploaded, err := d.uploadBlock(ctx, &view.Whole.Tape, func(bytes int) {
			done += int64(bytes)
			progress.Advance(ctx, "upload", done, view.Whole.Bytes())
		})
		if err != nil {
			return Columns{}, nil, err
		}
		columns, release = r.use(uploaded)
	}
	return columns.from(view.First), release, nil
}

// Window makes a view's rows [begin, end) readable, at their own row numbers, until release.
func (d *Device) Window(
	ctx context.Context, data *market.Dataset, begin, end int,
) (_ Columns, release func(), _ error) {
	view := data.Tape()
	if columns, release := d.residentOf(data).use(); release != nil {
		return columns.from(view.First), release, nil
	}
	columns, err := d.uploadBlock(ctx, new(view.Slice(begin, end)), func(int) {})
	if err != nil {
		return Columns{}, nil, err
	}
	return columns.from(-begin), sync.OnceFunc(func() { d.Driver.Free(columns.Exchange) }), nil
}
