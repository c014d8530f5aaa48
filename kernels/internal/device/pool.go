package device

import (
	"sync"

	"fxt/core/sim/engine"
	"fxt/kernels/internal/abi"
)

// Gauge is a Driver that knows its free and total bytes, counting every process. Any other has no limit.
type Gauge interface {
	Memory() (free, total int64, err error)
}

// pool is a Driver whose allocations keep to the band, evicting idle datasets to do so.
type pool struct {
	Driver

	mu    sync.Mutex
	sizes map[abi.Address]int64
	// ours is the sum of sizes, and claimed what waiting calls have asked to be left.
	ours, claimed int64
	// datasets are those on the device, least recently used first.
	datasets []*resident
	spare    spare
}

// Usage returns the device's memory.
func (d *Device) Usage() (engine.Usage, error) {
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	return d.pool.usage()
}

// Claim asks running jobs to leave bytes free when they cut their next chunk.
func (d *Device) Claim(bytes int64) (withdraw func()) {
	add := func(bytes int64) {
		d.pool.mu.Lock()
		defer d.pool.mu.Unlock()
		d.pool.claimed += bytes
	}
	add(bytes)
	return func() { add(-bytes) }
}

func (p *pool) usage() (engine.Usage, error) {
	const unlimited = 1 << 50
	u := engine.Usage{Used: p.ours, Total: unlimited, Ours: p.ours, Idle: p.sizes[p.spare.address]}
	if gauge, ok := p.Driver.(Gauge); ok {
		free, total, err := gauge.Memory()
		if err != nil {
			return u, err
		}
		u.Used, u.Total = total-free, total
	}
	for _, dataset := range p.datasets {
		if dataset.users == 0 {
			u.Idle += p.sizes[dataset.columns.Exchange]
		}
	}
	return u, nil
}

// Share returns the bytes that a job should take next: those that fill to the target, but no fewer than wanted if the
// ceiling allows.
func (d *Device) Share(wanted int64) (int64, error) {
	p := d.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	u, err := p.usage()
	return min(u.Room(), max(wanted, u.Target()-u.Used+u.Idle-p.claimed)), err
}

// Alloc fails with an *engine.NoRoomError rather than pass the ceiling.
func (p *pool) Alloc(bytes int64) (abi.Address, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if address := p.takeSpare(bytes); address != 0 {
		return address, nil
	}
	u, err := p.usage()
	if err != nil {
		return 0, err
	}
	limit := u.Ceiling() - u.Reserve()
	if u.Used-u.Idle+bytes > limit {
		return 0, &engine.NoRoomError{Needed: bytes, Usage: u}
	}
	for u.Used+bytes > u.Target() && (p.dropSpare() || p.evictOldest()) {
		if u, err = p.usage(); err != nil {
			return 0, err
		}
	}
	if u.Used+bytes > limit {
		return 0, &engine.NoRoomError{Needed: bytes, Usage: u}
	}
	address, refusal := p.Driver.Alloc(bytes)
	// Another process may have taken memory since the check. A device that has failed outright fails here too.
	if u, err = p.usage(); refusal == nil && err == nil && u.Used <= u.Ceiling() {
		p.sizes[address] = bytes
		p.ours += bytes
		return address, nil
	}
	if refusal == nil {
		p.Driver.Free(address)
		u.Used -= bytes
	}
	if err != nil {
		return 0, err
	}
	return 0, &engine.NoRoomError{Needed: bytes, Usage: u}
}

// Free releases what Alloc returned.
func (p *pool) Free(address abi.Address) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free(address)
}

func (p *pool) free(address abi.Address) {
	p.Driver.Free(address)
	p.ours -= p.sizes[address]
	delete(p.sizes, address)
}

func (p *pool) evictOldest() bool {
	for _, dataset := range p.datasets {
		if dataset.users == 0 {
			dataset.drop()
			return true
		}
	}
	return false
}
