package sim

import (
	"cmp"
	"slices"

	"fxt/core/market/tape"
	"fxt/core/sim/engine"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

// mostLoggedInAStep is how many accounts a row can log after it last saw room: before a fill, before funding, at the
// end of its events, and as it closes.
const mostLoggedInAStep = 4

// accountBytes is the log's share of one row on one day.
func (l *linked) accountBytes() int {
	if !l.LogsAccounts {
		return 0
	}
	return device.SizeOf[abi.LoggedAccount](l.loggedPerRow + mostLoggedInAStep)
}

func (r *run) placeAccounts(c *chunk) {
	if tasks := len(c.indexes) * c.daysAtOnce; r.LogsAccounts {
		c.buffers.Accounts, c.buffers.AccountRoom = c.memory.Alloc(tasks*r.accountBytes()), int64(tasks*r.loggedPerRow)
		c.accounts = make([][]engine.AccountChange, len(c.indexes))
	}
}

// drainAccounts empties the log of so many items.
func (r *run) drainAccounts(c *chunk, count int) {
	const piece = 1 << 16
	logged := make([]abi.LoggedAccount, min(count, piece))
	for first := 0; first < count; first += piece {
		logged = logged[:min(piece, count-first)]
		r.Read(tape.BytesOf(logged), c.buffers.Accounts+abi.Address(device.SizeOf[abi.LoggedAccount](first)))
		if r.Err != nil {
			return
		}
		for _, a := range logged {
			account := engine.Account{Position: a.Position, Base: a.Base, Entry: a.Entry}
			c.accounts[a.Row] = append(c.accounts[a.Row], engine.AccountChange{Mark: a.Mark, Account: account})
		}
	}
}

// collectAccounts puts those of a chunk's rows [begin, end) in order, as days that ran side by side are mixed.
func (r *run) collectAccounts(c *chunk, begin, end int) {
	for k := begin; k < end; k++ {
		slices.SortFunc(c.accounts[k], func(a, b engine.AccountChange) int { return cmp.Compare(a.Mark, b.Mark) })
		r.out.Accounts[c.indexes[k]] = c.accounts[k]
	}
}
