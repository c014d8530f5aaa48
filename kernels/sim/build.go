package sim

import (
	"cmp"

	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/kernels/internal/abi"
)

// build says what one compilation of the event loop has room for. A job pays only for what it uses.
type build struct {
	// program is compiled in. Without one, the build interprets its policies or replays a script.
	program                                    *program.Program
	script, takes, quotes, learns, logs, rolls bool
	// steps is for environments.
	steps bool
	// recorded is for a job whose latency changes over time, and funds for one with funding.
	recorded, funds bool
	// instruments has one at least. It is not changed once it is shared.
	instruments []needs
	options
	// A build that searches runs only policies that do nothing but take.
	searches bool
	// lone is for a search of so few rows that each has a warp to itself.
	lone bool
	// Any other may skip the decisions that its filter rules out, that would read nothing new, or that only change state.
	filters, onlyReadsTouch, follows bool
	// onePolicy is set if its rows all have the same.
	onePolicy bool
	// fillsWarps has a warp's spare lanes repeat its first row, so that no code need ask whether a lane has one.
	fillsWarps bool
	// renumbers is for policies whose horizons are not simply the job's first.
	renumbers bool
	// crowded is for rows that fill the device, and so gain by more warps.
	crowded                                 bool
	held, truths, singles, state, registers int
}

// needs is what one instrument has room for.
type needs struct {
	orders                 [program.Groups]int
	takes, limits, inverse bool
}

// nearTicks is how far from the touch its queues are moved ahead.
func (b *build) nearTicks(instrument int) int {
	n := b.instruments[instrument]
	switch quotes := n.orders[program.Bids] + n.orders[program.Asks]; {
	case quotes == 0:
		return 0
	case quotes <= 2 && !b.steps: // an agent's orders stay as the market moves away
		return 4
	}
	return 8
}

func (n needs) slots() int { return n.orders[0] + n.orders[1] + n.orders[2] + n.orders[3] }

// options are what only some rows' settings need. Leaving their code out keeps the rest in the cache of instructions.
// schedules is for intervals and timed rows.
type options struct{ schedules, intervals, strides, jitters, proportional, fifo, cuts bool }

func (o *options) include(other options) {
	*o = options{
		o.schedules || other.schedules, o.intervals || other.intervals, o.strides || other.strides,
		o.jitters || other.jitters, o.proportional || other.proportional, o.fifo || other.fifo, o.cuts || other.cuts,
	}
}

// rowsPerWarp and warpsPerUnit were measured on an H100.
func (b *build) rowsPerWarp() int {
	if b.lone {
		return 1
	} else if b.searches {
		return 8
	}
	return abi.WarpLanes
}

// leastInAFilledWarp bounds the memory and the loads that its spare lanes take.
const leastInAFilledWarp = 16

// So few warps on a multiprocessor leave each thread all the registers that it can have.
const fewWarps = 8

// warpsPerUnit is how many warps must fit a multiprocessor, which caps their registers.
func (b *build) warpsPerUnit() int {
	switch {
	case b.steps && b.crowded:
		return 2 * fewWarps
	case b.script || b.lone || len(b.instruments) > 1 || !b.searches && !b.crowded:
		return fewWarps
	case !b.quotes:
		return 2 * fewWarps
	case !b.filters && b.instruments[0].slots() <= 2:
		return 3 * fewWarps / 2
	}
	return fewWarps
}

// mostSharedBytes is for a warp, so that five or six fit a multiprocessor of an H100.
const mostSharedBytes = 44 << 10

// rowsInShared reports whether a warp has room in shared memory for its rows' orders and ledgers, beside its events.
func (b *build) rowsInShared() bool {
	return !b.searches && !b.script && b.sharedBytes() <= mostSharedBytes
}

// sharedBytes bounds the size of Shared in simulate.h with those, which checks it.
func (b *build) sharedBytes() int {
	perLane := 132 // for the timeline
	for k, n := range b.instruments {
		perLane += 192 + 56*max(1, n.slots())
		if n.slots() <= 2 {
			perLane += 32 * n.slots()
		}
		if n.slots() <= 2 && len(b.instruments) <= 2 { // for its first report
			perLane += 32 + 48*min(1, len(cmp.Or(b.program, &program.Program{}).Fill))
		}
		if nearLots := 20 + 8*b.nearTicks(k); b.proportional && b.movesAhead() {
			perLane += 2 * nearLots
		} else if n.slots() > 0 {
			perLane += nearLots
		}
	}
	return perLane * abi.WarpLanes
}

func (b *build) readsQueues() bool {
	return b.program != nil && b.program.Count(program.VarQueueAhead) > 0
}

// movesAhead reports whether queues may be moved to the end of a run. Many instruments have no room for the lots that
// this takes as well as those of proportional queues.
func (b *build) movesAhead() bool {
	return !b.readsQueues() && (!b.proportional || len(b.instruments) <= 3)
}

// defersMarks reports whether a row marks its position only when its account is to change. Resting orders could fill
// at any move, and the marks of several instruments add up in order.
func (b *build) defersMarks() bool {
	return !b.quotes && !b.script && !b.steps && len(b.instruments) == 1
}

// shares reports whether a warp works out Follow's common values once. They are those of events, and not of timers.
func (b *build) shares() bool { return b.follows && b.onePolicy && !b.intervals }

// followsInPairs is for a short maker, whose instructions mostly wait for one another. Others lose by it.
func (b *build) followsInPairs() bool {
	const longest = 100
	return b.shares() && b.quotes && len(b.program.Follow) <= longest && b.program.Count(program.VarLookback) == 0
}

// readsAccount reports whether it needs more of a report than the position.
func (b *build) readsAccount() bool {
	return b.program == nil || b.steps || b.program.Count(program.VarEntryPrice, program.VarTickValue, program.VarAnchor,
		program.VarAnchorGain, program.VarSince, program.VarIdleSince) > 0
}

// stateBytes bounds the size of Saved in simulate.h, which checks it.
func (b *build) stateBytes() int {
	p := cmp.Or(b.program, &program.Program{})
	bytes := 152 + 8*(b.state+p.Count(program.VarLookback))
	report := 24 + 16*min(1, p.Count(program.VarTrips, program.VarLastTripPnl)) + 48*min(1, len(p.Fill))
	if b.readsAccount() {
		report += 32
	}
	if b.learns {
		report += 16
	}
	for _, n := range b.instruments {
		if b.recorded || b.funds {
			bytes += 32
		}
		if bytes += 1840 + 128*n.slots(); !b.searches && !b.script {
			bytes += engine.MaxReports * (report + 8*(n.slots()/2))
		}
	}
	return bytes
}
