package sim

import (
	"math"
	"slices"

	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/core/sim/internal/machine"
)

// layout is what the rows of one program share: its code, and where its variables are in a frame.
type layout struct {
	Functions *machine.Functions
	// ofMarket lists the variables that change with the market, and pasts those of VarPast.
	ofMarket, pasts []int
	// Windows have a plane for each of ofPlanes. The rest of ofMarket are read so seldom that they are looked up.
	ofPlanes, lookedUp, columnsLookedUp []int
	// followedPlanes has those of ofPlanes, and any common values.
	followedPlanes []int
	// momentary has those of ofMarket that always differ between events: the clock and the trade.
	momentary []int
	restsIn   program.Function
	// own has the places of each instrument's.
	own []places
	// horizons counts those that the program sizes by.
	horizons int

	quotes, declares, hearsOfFills, onlyTakes, onlyReadsTouch, readsClock, readsQueues, holdsOrders bool
	// repeatsAtTimers is set if all those that see the same market have it decide alike.
	repeatsAtTimers bool
	// leavesResults says which functions leave unwritten a taking order or a fault that another may have written.
	leavesResults [program.Functions]bool
	// readsQueuesIn says which functions need the places in the queues. Look runs before any of them.
	readsQueuesIn [program.Functions]bool
	// These say what Follow reads that no window has.
	followsPast, followsQueues bool
}

func newLayout(p *program.Program) *layout {
	l := &layout{
		Functions: machine.Interpreted(p), quotes: p.Quotes(), declares: p.Declares, hearsOfFills: p.Fill != nil,
		onlyTakes: p.OnlyTakes(), onlyReadsTouch: p.ReadsOnlyTheTouch(),
		readsClock: p.ReadsClock(), readsQueues: p.Count(program.VarQueueAhead) > 0, holdsOrders: p.HoldsOrders(),
	}
	l.repeatsAtTimers = !l.readsClock && p.Count(program.VarState) == 0
	l.restsIn, l.followsPast, l.followsQueues = p.RestsIn(), p.Follows(program.VarPast), p.Follows(program.VarQueueAhead)
	for function, code := range p.Code() {
		kinds := []program.Kind{program.VarTake, program.VarLimit, program.VarFault}
		l.leavesResults[function] = countStores(p, code, kinds...) < p.Count(kinds...)
		l.readsQueuesIn[function] = p.Loads(code, program.VarQueueAhead) || p.Loads(p.Look, program.VarQueueAhead)
	}
	for instrument := range max(1, len(p.Instruments)) {
		l.own = append(l.own, placesOf(p, instrument))
	}
	for at, v := range p.Variables {
		switch {
		case v.OfMarket():
			l.ofMarket = append(l.ofMarket, at)
			if v.Kind == program.VarClock || v.Kind == program.VarTradePrice || v.Kind == program.VarTradeSize {
				l.momentary = append(l.momentary, at)
			}
		case v.Kind == program.VarPast:
			l.pasts = append(l.pasts, at)
		case v.Kind == program.VarScale || v.Kind == program.VarWeight:
			l.horizons = max(l.horizons, int(v.Index)+1)
		}
	}
	if l.ofPlanes = l.ofMarket; p.Agent != nil || p.OnlyShows {
		l.lookUpAllBut(p, p.Decide, p.Follow, p.Day, p.Fill, p.Look)
	}
	l.followedPlanes = l.ofPlanes
	return l
}

func countStores(p *program.Program, code []program.Instruction, kinds ...program.Kind) (stores int) {
	for _, in := range code {
		if in.Op == program.OpStore && slices.Contains(kinds, p.Variables[in.B].Kind) {
			stores++
		}
	}
	return stores
}

// lookUpAllBut leaves planes only for what some functions read.
func (l *layout) lookUpAllBut(p *program.Program, functions ...[]program.Instruction) {
	code := slices.Concat(functions...)
	isRead := func(at int) bool {
		loads := func(in program.Instruction) bool { return in.Op == program.OpLoad && int(in.A) == at }
		return slices.ContainsFunc(code, loads)
	}
	l.ofPlanes = nil
	for _, at := range l.ofMarket {
		switch {
		case isRead(at):
			l.ofPlanes = append(l.ofPlanes, at)
		case p.Variables[at].Kind == program.VarColumn:
			l.columnsLookedUp = append(l.columnsLookedUp, at)
		default:
			l.lookedUp = append(l.lookedUp, at)
		}
	}
}

// places says where one instrument's variables are in a frame, and those that all share.
type places struct {
	// of has those of the trader's variables and of the results, by kind and index. One that the program lacks has the
	// place of a register, where writing does no harm.
	of [program.VarFound][]uint16
	// kinds has a bit for each kind of variable.
	kinds uint64
	// firstSlots says where each group's orders start among the instrument's.
	firstSlots [program.Groups + 1]int
	// groups lists those that have any, in the order in which they get room.
	groups        []slotGroup
	takes, quotes bool
}

// slotGroup is a group, and its slots [first, end).
type slotGroup struct{ number, first, end int }

func placesOf(p *program.Program, instrument int) places {
	own, indexes := p.Of(instrument), program.MaxHorizons
	l := places{takes: own.Takes(), quotes: own.Quotes()}
	for group, count := range own.Orders {
		l.firstSlots[group+1], indexes = l.firstSlots[group]+count, max(indexes, 1+program.Slot(0, count))
	}
	for _, group := range []int{program.SellStops, program.BuyStops, program.Bids, program.Asks} {
		if own.Orders[group] > 0 {
			l.groups = append(l.groups, slotGroup{group, l.firstSlots[group], l.firstSlots[group+1]})
		}
	}
	spare := []uint16{uint16(len(p.Variables))}
	for kind := range l.of {
		l.of[kind] = slices.Repeat(spare, max(indexes, 1+p.Count(program.Kind(kind))))
	}
	for at, v := range p.Variables {
		if v.Kind.OfInstrument() && int(v.Instrument) != instrument {
			continue
		}
		if l.kinds |= 1 << v.Kind; v.Kind < program.VarFound && v.Kind != program.VarPast {
			missing := max(0, int(v.Index)+1-len(l.of[v.Kind]))
			l.of[v.Kind] = append(l.of[v.Kind], slices.Repeat(spare, missing)...)
			l.of[v.Kind][v.Index] = uint16(at)
		}
	}
	return l
}

// variables are a row's values of those.
type variables struct {
	*places
	frame []float64
}

func (v *variables) set(kind program.Kind, index int, value float64) {
	v.frame[v.of[kind][index]] = value
}
func (v *variables) result(kind program.Kind, index int) float64 { return v.frame[v.of[kind][index]] }

// cell returns where a variable is, which is quicker to use again than set and result. If the program lacks it, that is
// a 0 of its own.
func (v *variables) cell(kind program.Kind, index int) *float64 {
	if !v.has(kind) {
		return new(float64)
	}
	return &v.frame[v.of[kind][index]]
}

func (l *places) has(kind program.Kind) bool { return l.kinds>>kind&1 != 0 }

// strategy is one row's program, with the values of its variables.
type strategy struct {
	*layout
	variables
	policy *program.Policy
	// starts says where each market variable's plane is in a window.
	starts []int
	// planeCells has those of ofPlanes.
	planeCells             []planeCell
	changedCell, faultCell *float64
	// stale is set when what the trader knows has changed since the frame was filled.
	stale bool
	// sideBySide is nil unless it has the columns looked up, event by event.
	sideBySide []float32
	// alphas is room for those of one event.
	alphas [program.MaxHorizons]float32
	// lookbacks has the event that each VarLookback last led to.
	lookbacks []int
	// ownPlanes is nil except while advance follows the past.
	ownPlanes *ownPlanes
	// listed is nil except while it skips the decisions of a stride or an interval.
	listed *decisionList
	// followedTo is the first event that the state has yet to take in, if it is ahead of the exchange.
	followedTo int
	follower   machine.Follower
}

// planeCell is a market variable, and the place in a window's planes of its value at the first event.
type planeCell struct {
	value *float64
	first int
}

// bindSettings fills in the variables that never change.
func (t *trader) bindSettings(params []float64) {
	for at, v := range t.policy.Variables {
		if v.Kind < program.VarDayLength {
			t.frame[at] = t.setting(v, params)
		}
	}
	t.readSizes()
	t.Functions[program.FnSetup].Run(t.frame)
}

func (t *trader) setting(v program.Variable, params []float64) float64 {
	n := t.managers[v.Instrument].instrument
	switch row := &n.row; v.Kind {
	case program.VarParam:
		return params[v.Index]
	case program.VarConstant:
		return t.policy.Constants[v.Index]
	case program.VarVote:
		return float64(int(1) << t.policy.Horizons[v.Index])
	case program.VarTickSize:
		return float64(n.tape.Tick) / engine.MoneyScale
	case program.VarTick:
		return float64(n.tape.Tick)
	case program.VarMultiplier:
		return n.plan.Multiplier
	case program.VarLotSize:
		return n.plan.LotSize
	default:
		settings := [...]float64{
			row.Threshold, row.ExitThreshold, row.RebalanceBand, row.MinLots, row.MaxLots, float64(row.MaxLotsGiven),
		}
		return settings[v.Kind-program.VarThreshold]
	}
}

// refresh brings the frame up to date with what the trader knows.
func (t *trader) refresh() {
	if t.stale {
		t.hold()
	}
}

// readSizes follows each change to the sizer.
func (t *trader) readSizes() {
	for index, h := range t.policy.Horizons[:t.horizons] {
		t.set(program.VarScale, index, t.sizer.scales[h])
		t.set(program.VarWeight, index, t.sizer.weights[h])
	}
	if t.has(program.VarMeanWeight) {
		t.set(program.VarMeanWeight, 0, t.sizer.meanWeight())
	}
}

func (t *trader) hold() {
	for _, m := range t.managers {
		m.readKnowledge()
	}
	t.Functions[program.FnHold].Run(t.frame)
	t.follower.ChooseCase()
	t.stale = false
}

func (m *orderManager) readKnowledge() {
	l, frame, known, t := m.places, m.frame, &m.known, m.trader
	set := func(kind program.Kind, index int, value float64) { frame[l.of[kind][index]] = value }
	set(program.VarPosition, 0, float64(known.Position))
	set(program.VarEntryPrice, 0, known.Entry)
	set(program.VarWaiting, 0, truth(m.taking != 0))
	if l.has(program.VarHours) {
		set(program.VarHours, 0, float64(m.day.Open-t.day.Open))
		set(program.VarHours, 1, float64(m.day.Close-t.day.Open))
	}
	if l.kinds&(1<<program.VarTickValue|1<<program.VarAnchor|1<<program.VarAnchorGain) != 0 {
		terms, anchor := &m.plan.Terms, math.Floor(2*known.Entry)
		set(program.VarTickValue, 0, terms.TickValueAt(max(1, known.Entry)))
		set(program.VarAnchor, 0, anchor)
		set(program.VarAnchorGain, 0, float64(known.TwiceGainAt(terms, int64(anchor))))
	}
	if l.kinds&(1<<program.VarSince|1<<program.VarIdleSince) != 0 {
		set(program.VarSince, 0, t.sinceOpen(known.since, known.since != never, math.Inf(-1)))
		set(program.VarIdleSince, 0, t.sinceOpen(m.knownAt, m.idle(), math.Inf(1)))
	}
	if l.kinds&(1<<program.VarTrips|1<<program.VarLastTripPnl) != 0 {
		set(program.VarTrips, 0, float64(known.trips))
		set(program.VarLastTripPnl, 0, float64(known.lastPnl))
	}
	for k := 0; (l.has(program.VarWorkingLots) || l.has(program.VarWorkingPrice)) && k < len(m.working); k++ {
		w := &m.working[k]
		set(program.VarWorkingLots, w.index, truth(w.id != 0)*float64(w.remaining))
		set(program.VarWorkingPrice, w.index, float64(w.price))
		set(program.VarInFlight, w.index, truth(w.inFlight))
		set(program.VarPlacing, w.index, truth(w.id != 0 && w.inFlight && !w.cancelling))
	}
}

func (t *trader) sinceOpen(time int64, applies bool, otherwise float64) float64 {
	if !applies {
		return otherwise
	}
	return float64(time - t.day.Open)
}

// moment is when a program runs: at an event, or between it and the next.
type moment struct {
	w       *window
	event   int
	now     int64
	between bool
}

// read fills in all that a function may read, but for the queues.
func (t *trader) read() {
	planes := t.at.w.planes[t.at.event-t.at.w.first:]
	for _, cell := range t.planeCells {
		*cell.value = planes[cell.first]
	}
	if t.at.between {
		t.readSinceEvent()
	}
	if t.refresh(); t.pasts != nil {
		t.readPast()
	}
}

// lookUp comes before read, for a function that reads what has no plane.
func (t *trader) lookUp() {
	at := &t.at
	n, frame, variables := t.first.instrument, t.frame, t.policy.Variables
	t.lookUpColumns(at.event)
	var alphas []float32
	for _, place := range t.lookedUp {
		switch v := &variables[place]; v.Kind {
		case program.VarAlpha:
			if alphas == nil {
				alphas = t.job.Alphas.Window(t.alphas[:0], n.tape, at.event, at.event+1)
			}
			frame[place] = engine.AlphaOf(alphas[t.policy.Horizons[v.Index]])
		case program.VarClock:
			frame[place] = float64(at.now - t.day.Open)
		default:
			frame[place] = marketValue(n.plan, n.tape, *v, at.event)
		}
	}
}

func (t *trader) readQueues() {
	for _, m := range t.managers {
		m.readQueues()
	}
}

// readQueues asks the exchange, as they follow from the events received.
func (m *orderManager) readQueues() {
	event := m.trader.at.event
	for k := range m.working[:m.firstSlots[program.SellStops]] {
		w, ahead := &m.working[k], math.NaN()
		if w.id != 0 && !w.inFlight {
			ahead = m.exchange.aheadOf(w.index%program.Groups, w.id, w.price, m.nextAt(event+1)-1)
		}
		m.set(program.VarQueueAhead, w.index, ahead)
	}
}

// readSinceEvent replaces what differs between events: the clock, the trade, and any timed row that has come since.
func (t *trader) readSinceEvent() {
	at := &t.at
	for _, place := range t.momentary {
		if t.frame[place] = 0; t.policy.Variables[place].Kind == program.VarClock {
			t.frame[place] = float64(at.now - t.day.Open)
		}
	}
	updates := &t.job.Updates
	if t.updates == 0 || updates.Times[t.updates-1] <= t.local[at.event] {
		return
	}
	for _, place := range t.ofMarket {
		if series := t.policy.Series(t.policy.Variables[place]); series.Kind == program.VarAlpha {
			t.frame[place] = engine.AlphaOf(updates.Alphas[(t.updates-1)*t.job.Horizons()+int(series.Index)])
		} else if series.Kind == program.VarColumn {
			t.frame[place] = updates.Columns[series.Index][t.updates-1]
		}
	}
}
