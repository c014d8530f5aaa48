package sim

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/policy/program"
	"fxt/core/sched/priority"
	"fxt/core/sim/engine"
	"fxt/core/sim/internal/machine"
)

const (
	// With this many rows for each core, running days side by side gains nothing.
	rowsToFillACore = 32
	// Rows are shared out in so many groups for each core. A group this many times as busy as the mean fills a core.
	groupsPerCore = 8
	// A quiet row takes less time over a window than it takes to yield and report progress.
	rowsPerReport = 2 * machine.Lanes
)

// speed chooses among ways of running that give the same results.
type speed struct {
	compiles, skips bool
	// windowEvents is how many events are loaded at once, up to maxWindowEvents.
	windowEvents int
	// shares has falls listed and series filled even for too few rows to gain by it.
	shares bool
}

var (
	fastest  = speed{compiles: true, skips: true, windowEvents: maxWindowEvents}
	plainest = speed{windowEvents: maxWindowEvents}
)

// batch is rows that go through the events together, and so share their windows.
type batch struct {
	reading
	speed
	first int
	// rows are the first instrument's settings, and ownRows each one's.
	rows    []engine.Row
	ownRows [][]engine.Row
	params  []float64
	layouts map[*program.Program]*layout
	// leastInterval is the shortest whose timers are all listed, or never.
	leastInterval int64
	// free releases the machine code.
	free func()
	host program.Host
	// sideBySide is nil unless environments have made it.
	sideBySide []float32
	// chosen has each row's actions on each day, if the job has Steps.
	chosen [][][]float32
}

func newBatch(ctx context.Context, job *engine.Job, first, end int, s speed) *batch {
	b := &batch{
		speed: s, first: first, layouts: map[*program.Program]*layout{}, free: func() {}, host: engine.HostOf(ctx),
		leastInterval: never,
	}
	for _, part := range job.Parts() {
		b.rows, b.params = part.BuildRows(first, end)
		b.ownRows = append(b.ownRows, b.rows)
	}
	b.rows = b.ownRows[0]
	queueing := 0
	for k := range b.rows {
		if row := &b.rows[k]; job.Rests(row) {
			b.rests, b.queues = true, b.queues || row.QueueModel == engine.Proportional
			b.windowEvents = min(b.windowEvents, restingWindowEvents)
			queueing += int(count(row.QueueModel == engine.RiskAverse))
		}
	}
	b.listsFalls = s.skips && job.Joint == nil && (queueing >= rowsToListFalls || s.shares && queueing > 0)
	b.job, b.events = job, min(job.Events(), b.windowEvents)+1
	var functions []*machine.Functions
	for k := 0; k < len(b.rows) && len(job.Policies) > 0; k++ {
		policy := &job.Policies[b.rows[k].Policy]
		if b.layouts[policy.Program] == nil {
			l := newLayout(policy.Program)
			b.layouts[policy.Program], functions, b.bounds = l, append(functions, l.Functions), b.bounds || policy.MayAct != nil
		}
		if row := &b.rows[k]; row.Interval > 0 && b.canList(policy) && !b.layouts[policy.Program].repeatsAtTimers {
			b.leastInterval = min(b.leastInterval, row.Interval)
		}
		for _, at := range b.layouts[policy.Program].ofPlanes {
			if series := policy.Series(policy.Variables[at]); !slices.Contains(b.series, series) {
				b.series = append(b.series, series)
			}
		}
	}
	if s.skips && len(functions) > 0 && len(b.rows) > 1 {
		b.shareCommonValues(b.layouts[job.Policies[b.rows[0].Policy].Program])
	}
	for _, f := range functions {
		if !s.skips {
			f.DropSearches()
		} else if len(b.rows) < leastInLanes && !s.shares {
			f.DropSeries()
		}
	}
	if s.compiles {
		b.free = machine.Compile(functions)
	}
	if b.commonValues > 0 {
		b.anyRow = &b.newBacktest(0, nil, nil).trader.strategy
	}
	return b
}

func (b *batch) newBacktest(k int, kellyCaps []float64, log *recorder) *backtest {
	job := b.job
	made := &backtest{
		segments: job.Plan.Segments, local: job.Local(), joint: job.Joint, log: log, skips: b.skips, kellyCaps: kellyCaps,
		logs: job.LogsAccounts, marksLate: b.skips && job.Joint == nil,
	}
	for number, part := range job.Parts() {
		n := &instrument{plan: part.Plan, tape: &part.Tape().Tape, row: b.ownRows[number][k], log: log}
		if job.Joint != nil {
			n.track, n.log = &job.Joint.Tracks[number], log.newPart()
		}
		n.inFlight = newInFlight(&n.row, job.Script, &part.Latency)
		n.ledger = ledger{terms: &n.plan.Terms, tick: n.tape.Tick, row: &n.row, log: n.log, funding: &part.Funding}
		n.exchange = exchange{tape: n.tape, book: liquidity{tape: n.tape}, row: &n.row, ledger: &n.ledger, log: n.log}
		for group := range n.exchange.resting {
			n.exchange.resting[group].direction = tape.Direction(group & 1)
		}
		n.exchange.defers = b.skips && n.row.QueueModel != engine.Proportional
		n.exchange.scans = !n.exchange.defers || mayHoldStops(job, &n.row)
		n.exchange.readsFalls = n.exchange.defers && b.listsFalls
		made.instruments = append(made.instruments, n)
	}
	made.first = made.instruments[0]
	if made.row = &made.first.row; len(job.Policies) > 0 {
		made.trader = b.newTrader(made, b.params[k*job.Params:])
	}
	made.interleaves = job.Joint != nil || made.trader != nil && made.trader.hasTimers
	if b.chosen != nil {
		made.stepper = &stepper{Schedule: job.Steps.Schedule, chosen: b.chosen[k]}
	}
	return made
}

func mayHoldStops(job *engine.Job, row *engine.Row) bool {
	if len(job.Policies) == 0 {
		return true
	}
	p := job.Policies[row.Policy]
	return p.OnlyShows || p.Orders[program.SellStops]+p.Orders[program.BuyStops] > 0
}

func (b *batch) newTrader(of *backtest, params []float64) *trader {
	policy := &b.job.Policies[of.row.Policy]
	s := strategy{layout: b.layouts[policy.Program], policy: policy, sideBySide: b.sideBySide}
	s.variables, s.starts = variables{&s.own[0], s.Functions.NewFrame()}, make([]int, len(policy.Variables)+b.commonValues)
	for _, at := range s.ofPlanes {
		s.starts[at] = b.planeStart(slices.Index(b.series, policy.Series(policy.Variables[at])))
		s.planeCells = append(s.planeCells, planeCell{&s.frame[at], s.starts[at] + machine.Events})
	}
	s.changedCell, s.faultCell = s.cell(program.VarChanged, 0), s.cell(program.VarFault, 0)
	for k := range b.commonValues {
		s.starts[len(policy.Variables)+k] = b.planeStart(len(b.series) + k)
	}
	for k, at := range s.pasts {
		s.starts[at] = b.planeStart(len(b.series) + b.commonValues + k)
	}
	s.follower = machine.NewFollower(&s.Functions[program.FnFollow], s.frame, s.starts)
	s.lookbacks = make([]int, policy.Count(program.VarLookback))
	t := &trader{
		strategy: s, job: b.job, local: of.local, row: of.row, log: of.log, sizer: newSizer(of.row, b.job.Horizons()),
		inputs: policy.Inputs(),
	}
	t.decidesAtEach = of.row.Interval == 0 && of.row.Stride == 1
	t.canFollow = s.Functions[program.FnFollow].Exists() && t.decidesAtEach
	t.listsDecisions = !t.decidesAtEach && b.canList(policy)
	for number, n := range of.instruments {
		t.canFollow = t.canFollow && (n.exchange.defers || !s.followsQueues)
		n.exchange.toTrader, n.inFlight.eachFill, n.inFlight.surprised = &n.inFlight, s.hearsOfFills, &of.surprised
		t.managers = append(t.managers, newOrderManager(t, n, number, b.skips))
	}
	if t.first = t.managers[0]; policy.Host != 0 {
		t.hosted = newHosted(b.host, policy, len(s.of[program.VarAnswer]))
	}
	t.hasTimers = of.row.Interval > 0 && !b.job.NeverDecides() || len(b.job.Updates.Times) > 0 || s.hearsOfFills ||
		s.has(program.VarWake)
	for function, leaves := range s.leavesResults {
		t.prepares[function] = s.declares && (leaves || t.hosted != nil || t.log != nil)
	}
	t.restates = s.declares && s.quotes && of.row.Interval == 0
	t.followsQuotes = t.restates && t.canFollow && !s.onlyReadsTouch
	t.decidesOnPlanes = b.skips && t.log == nil && t.hosted == nil && s.pasts == nil &&
		s.Functions[program.FnDecide].Exists()
	t.bindSettings(params)
	return t
}

// daysAtOnce is above 1 if that is both safe and needed to keep the cores busy.
func (b *batch) daysAtOnce() int {
	cores := runtime.GOMAXPROCS(0)
	carriesOver := func(row engine.Row) bool { return b.job.CarriesOver(&row) }
	if !b.skips || len(b.rows) >= rowsToFillACore*cores || slices.ContainsFunc(b.rows, carriesOver) {
		return 1
	}
	return min(len(b.job.Plan.Days), 4*cores)
}

// dayRun takes a backtest of each row through one day after another.
type dayRun struct {
	// backtests are made in their running order, so that those of different cores lie apart in memory.
	backtests []*backtest
	windows   []window
	// spare is nil, or is closed once other days leave cores for this one.
	spare <-chan struct{}
}

// newDayRun has enough windows for one of so many runs to keep its share of the cores busy.
func newDayRun(rows, runs int) dayRun {
	return dayRun{backtests: make([]*backtest, rows), windows: make([]window, 2+runtime.GOMAXPROCS(0)/runs)}
}

// groupRows is how many neighbouring rows a core takes through a window at a time, while so many days run. A grid's
// neighbours act at much the same events, and run about 15% faster one after another than apart.
func (b *batch) groupRows(days int) int {
	perCore := 1 + (len(b.rows)*days-1)/runtime.GOMAXPROCS(0)
	if perCore < 2*machine.Lanes && !b.shares { // whole lanes would leave cores idle
		return (perCore + 1) / 2
	}
	return machine.Lanes * (1 + (perCore-1)/(groupsPerCore*machine.Lanes))
}

// runningOrder sorts the rows, unless the job is too short to repay that. Neighbours then share a decisionList, and
// with a like latency take the same branches, which the processor foresees.
func (b *batch) runningOrder() []int {
	order := make([]int, len(b.rows))
	for k := range order {
		order[k] = k
	}
	if b.job.Events() > b.windowEvents {
		slices.SortFunc(order, func(j, k int) int {
			x, y := &b.rows[j], &b.rows[k]
			return cmp.Or(
				cmp.Compare(x.Policy, y.Policy), cmp.Compare(x.Interval, y.Interval), cmp.Compare(x.Stride, y.Stride),
				cmp.Compare(x.Latency, y.Latency), j-k,
			)
		})
	}
	return order
}

func (b *batch) run(ctx context.Context, out *engine.Results, advanced func(backtestEvents int)) error {
	if err := b.chooseActions(ctx); err != nil {
		return err
	}
	plan, runs, order := b.job.Plan, make([]dayRun, b.daysAtOnce()), b.runningOrder()
	for r := range runs {
		runs[r] = newDayRun(len(b.rows), len(runs))
		parallel.Spans(len(b.rows), 256, func(from, to int) {
			for at, k := range order[from:to] {
				runs[r].backtests[from+at] = b.newBacktest(k, out.KellyCaps[(b.first+k)*plan.Samples:], nil)
			}
		})
	}
	outcomes, periodStarts := out.Outcomes[b.first:][:len(b.rows)], make([]int64, len(b.rows))
	clear(outcomes)
	period := 0
	for days := range slices.Chunk(plan.Days, len(runs)) {
		err := parallel.EachPipeline(ctx, len(days), func(r int, spare <-chan struct{}) error {
			runs[r].spare = spare
			return b.runDay(ctx, &runs[r], &days[r], b.groupRows(len(days)), advanced)
		})
		if err != nil {
			return err
		}
		for _, run := range runs[:len(days)] {
			for at, k := range order {
				finished := run.backtests[at]
				for p, gain := range finished.periodGains {
					gain += outcomes[k].TwiceGain
					out.Periods[(b.first+k)*plan.Periods+period+p] = toCurrency(gain - periodStarts[k])
					periodStarts[k] = gain
				}
				if outcomes[k].Append(finished.outcome()); finished.logs {
					out.Accounts[b.first+k] = append(out.Accounts[b.first+k], finished.accounts...)
				}
			}
			period += len(run.backtests[0].periodGains)
		}
	}
	return nil
}

func (b *batch) runDay(ctx context.Context, run *dayRun, day *engine.Day, groupRows int, advanced func(int)) error {
	for _, opening := range run.backtests {
		opening.openDay(day)
	}
	groups := slices.Collect(slices.Chunk(run.backtests, groupRows))
	return b.eachWindow(ctx, day, run, len(groups), func(ctx context.Context, group int, w *window) error {
		room := spareRooms.Get().(*machine.SeriesRoom)
		defer spareRooms.Put(room)
		if first := groups[group][0]; b.rests && len(b.rows) < machine.Lanes && b.job.Joint == nil && group == 0 {
			first.prefetchedTo, first.prefetchEnd = w.end, min(int(day.End), w.end+b.windowEvents)
		}
		for rows := range slices.Chunk(groups[group], rowsPerReport) {
			events := len(rows) * (w.end - rows[0].next)
			for k, row := range rows {
				if k%machine.Lanes == 0 {
					b.fillSeries(room, rows[k:min(len(rows), k+machine.Lanes)], w)
				}
				if err := row.reach(ctx, w, w.end); err != nil {
					return err
				}
			}
			advanced(events)
			if err := priority.Yield(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachWindow runs each group through the windows of a day in order, while later ones are loaded.
func (b *batch) eachWindow(
	ctx context.Context, day *engine.Day, of *dayRun, groups int, run func(context.Context, int, *window) error,
) error {
	starts, windows := b.windowStarts(day), of.windows
	return parallel.Pipeline{
		Items: len(starts) - 1, Consumers: groups, Buffers: len(windows), Spare: of.spare,
		Produce: func(k int) { b.load(&windows[k%len(windows)], day, starts[k], starts[k+1]) },
		Consume: func(ctx context.Context, group, k int) error { return run(ctx, group, &windows[k%len(windows)]) },
	}.Run(ctx)
}
