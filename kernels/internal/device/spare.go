package device

import (
	"fxt/core/market"
	"fxt/kernels/internal/abi"
)

// spare is working memory that a finished call has left for the next, as the driver takes milliseconds to allocate and
// free a gigabyte. No timer may free it, since that could spoil a graph that is being captured.
type spare struct {
	address abi.Address
	// It goes when this dataset does, if not before.
	of *resident
}

// Spare keeps an arena's reserved block for a later allocation of about its size. All work on it must be done. It
// leaves the block to the arena unless the dataset is on the device, and that is at most half full.
func (d *Device) Spare(a *Arena, data *market.Dataset) {
	p, r := d.pool, d.residentOf(data)
	p.mu.Lock()
	defer p.mu.Unlock()
	if u, err := p.usage(); err == nil && u.Used <= u.Total/2 && r.columns != (Columns{}) {
		p.dropSpare()
		p.spare = spare{a.disown(), r}
	}
}

// takeSpare returns 0 unless there is one, of which the bytes would waste little.
func (p *pool) takeSpare(bytes int64) (address abi.Address) {
	if size := p.sizes[p.spare.address]; bytes <= size && size-bytes <= size/8 {
		address, p.spare = p.spare.address, spare{}
	}
	return address
}

func (p *pool) dropSpare() (dropped bool) {
	if dropped = p.spare.address != 0; dropped {
		p.free(p.spare.address)
	}
	p.spare = spare{}
	return dropped
}
