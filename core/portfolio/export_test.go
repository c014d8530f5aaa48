package portfolio

// SetLogBytes lets a small job run in chunks.
func (p *Portfolio) SetLogBytes(bytes int64) { p.logBytes = bytes }
