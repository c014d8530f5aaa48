package market

import (
	"math"
	"slices"
	"time"

	"fxt/core/fault"
	"fxt/core/internal/slab"
	"fxt/core/market/tape"
)

// MaxDayEvents is the most events that one trading day may hold.
const MaxDayEvents = math.MaxInt32

// LastTime is the start of the year 2200, which every timestamp must precede.
// That keeps every sum of a time and a duration far from overflow.
const LastTime = 7_258_118_400 * 1_000_000_000

// FlagUnreliableRecv is Databento's flag for an event whose TsRecv cannot be trusted.
const FlagUnreliableRecv = 8

// rowsAhead is how much memory spare cores fetch at a time for a long dataset.
const rowsAhead = 1 << 18

// Layout describes the events that a Builder will be given.
type Layout struct {
	Instrument Instrument
	Hours      Hours
	// Depth is how many levels a side the source shows, 1 to MaxDepth.
	Depth int
	// RefineTick lets a book price off the tick shrink the tick instead of
	// being an error. With it, a Tick of 0 is inferred from the prices alone.
	RefineTick bool
	// ByOrder says that AddMoves will be told of every change to a real order.
	ByOrder bool
	// ClockShift is how far AlignClocks moved the local clock.
	ClockShift int64
	// Funding holds a perpetual's settlements, whose times rise.
	Funding []Funding
	Caveats
}

// Caveats are what a source left unsaid, which may be known only once it is read.
type Caveats struct {
	// NaiveZone is the zone of times that name none, or nil if nothing settles it.
	NaiveZone *time.Location
	// TradesUnknown says that the source is silent on trades, and nobody has accepted that.
	TradesUnknown bool
	// NeverShuts tells a crypto market from one whose hours are just not known.
	NeverShuts bool
	// CloseUnknown says that the hours are a default which only cuts the days, and is not the market's own session.
	CloseUnknown bool
}

// Builder makes a Dataset from events in order. Call Finish or Discard.
type Builder struct {
	layout          Layout
	store           store
	deriver         *deriver
	days            []Day
	hours           Day
	contract        string
	exchange, local int64
	outsideHours    int64
	// The day's break that is on or comes next, and the start of the one that followed the latest event.
	breakBegin, breakEnd, sessionEnd int64
	added                            int64
	leads                            leads
	// firstTick is the layout's before any price refined it.
	firstTick int64
	// unfit is the error for the first of the unfitPrices, which have too many digits for any tick.
	unfit       error
	unfitPrices int64
	book        tape.Book
	// prices are those of book, whose sides have shown levels each. Most events
	// move no price, and dividing is slow.
	prices [2][MaxDepth]int64
	shown  [2]int
	// movePrices are those of the store's moves, kept as given until the tick is settled.
	movePrices slab.Slab[int64]
	// stopPaging ends the work that Expect began.
	stopPaging func()
	expected   int
	// guessAhead says to expect more rows as they come, for want of their number.
	guessAhead bool
}

// NewBuilder returns an empty builder.
func NewBuilder(layout Layout) (*Builder, error) {
	if layout.Depth < 1 || layout.Depth > MaxDepth {
		return nil, fault.Setting.Errorf("depth is %d; it must be from 1 to %d", layout.Depth, MaxDepth)
	}
	if tick := layout.Instrument.Tick; tick < 0 || (tick == 0 && !layout.RefineTick) {
		return nil, fault.Setting.Errorf("tick_size must be at least 1e-9")
	}
	if layout.Instrument.LotSize == 0 {
		layout.Instrument.LotSize = 1
	}
	if multiplier := layout.Instrument.Multiplier; !(multiplier > 0) || math.IsInf(multiplier, 0) {
		return nil, fault.Setting.Errorf("multiplier is %v; it must be a number above 0", multiplier)
	}
	if lotSize := layout.Instrument.LotSize; !(lotSize > 0) || math.IsInf(lotSize, 0) {
		return nil, fault.Setting.Errorf("lot_size is %v; it must be a number above 0", lotSize)
	}
	b := &Builder{
		layout: layout, contract: layout.Instrument.Symbol, stopPaging: func() {}, guessAhead: slab.HasSpareCores(),
		firstTick: layout.Instrument.Tick,
	}
	b.store.shift, b.deriver = layout.ClockShift, newDeriver(&b.store)
	return b, nil
}

// SetContract names the contract of the events that follow. A change of
// contract ends the trading day.
func (b *Builder) SetContract(symbol string) { b.contract = symbol }

// SetCaveats replaces those of the layout.
func (b *Builder) SetCaveats(c Caveats) { b.layout.Caveats = c }

// Expect makes room for so many events, and has other cores fetch that memory
// from the system meanwhile, which takes longer than filling it.
func (b *Builder) Expect(events int) error {
	b.guessAhead = false
	return b.fetchRows(events)
}

func (b *Builder) fetchRows(events int) error {
	b.stopPaging()
	columns := b.store.rowColumns(b.layout.ByOrder)
	for _, column := range columns {
		if err := column.Reserve(events); err != nil {
			return err
		}
	}
	b.stopPaging = slab.PageIn(columns, max(b.expected, b.Len()), events)
	b.expected = events
	return nil
}

// Len returns the number of events kept so far.
func (b *Builder) Len() int { return len(b.store.books.Items()) }

// OutsideHours returns the number of events dropped so far.
func (b *Builder) OutsideHours() int64 { return b.outsideHours }

// Append adds an event, or drops it if its exchange time is outside the hours.
// The first after a break follows one that halts the market at the break's start.
// After an error the builder can only be discarded.
func (b *Builder) Append(e *Event) error {
	if e.TsEvent < 0 || e.TsEvent >= LastTime || (e.TsRecv < 0 && e.TsRecv != NoTime) || e.TsRecv >= LastTime {
		return fault.Data.Errorf("a timestamp is missing or outside the years 1970 to 2199")
	}
	if !b.advanceTo(e.TsEvent) {
		b.outsideHours++
		return nil
	}
	at := stamps{e.TsEvent, e.TsRecv}
	if e.TsRecv == NoTime {
		at.recv = e.TsEvent
	}
	if at.recv < at.event && e.Flags&FlagUnreliableRecv == 0 {
		b.leads.add(at.event - at.recv)
	}
	if n := len(b.days); n == 0 || b.days[n-1].Close != b.hours.Close || b.days[n-1].Symbol != b.contract {
		day := b.hours
		day.Symbol, day.Start = b.contract, b.Len()
		b.days = append(b.days, day)
	} else if b.exchange >= b.sessionEnd {
		if err := b.haltForBreak(at); err != nil {
			return err
		}
	}
	b.sessionEnd = b.breakBegin
	if err := b.setBook(e); err != nil {
		return err
	}
	if e.Action == 'T' && e.Price == NoPrice {
		return fault.Data.Errorf("a trade has no price")
	}
	record := tape.Record{Price: e.Price, Size: e.Size, Action: e.Action, Side: e.Side, Flags: e.Flags}
	return b.appendRow(record, e.Halted, at, b.exchange)
}

// advanceTo moves exchange time on, and reports whether the market is open then.
func (b *Builder) advanceTo(tsEvent int64) bool {
	b.exchange = max(b.exchange, tsEvent)
	if b.exchange >= min(b.hours.Close, b.breakEnd) {
		b.hours = b.layout.Hours.DayAt(b.exchange)
		b.breakBegin, b.breakEnd = b.layout.Hours.BreakAt(b.exchange)
	}
	return b.exchange >= b.hours.Open && b.exchange < b.breakBegin
}

// appendRow adds an event with b.book to the latest day.
func (b *Builder) appendRow(record tape.Record, halted bool, at stamps, exchange int64) error {
	day := &b.days[len(b.days)-1]
	if day.Events == MaxDayEvents {
		return fault.Data.Errorf("a trading day has more than %d events; narrow it with hours=", MaxDayEvents)
	}
	day.Events++
	// Filling it in place would read a new page before writing it: two faults for one.
	added, err := b.store.books.Extend(1)
	if err != nil {
		return err
	}
	if added[0] = b.book; !halted && isOrderly(&b.book) {
		record.Tradable = 1
	}
	if err := b.store.records.Append(record); err != nil {
		return err
	}
	if err := b.startMoves(); err != nil {
		return err
	}
	b.local = max(b.local, exchange, at.recv)
	if err := b.store.appendTimes(at, exchange, b.local); err != nil || b.Len()%deriveBlock != 0 {
		return err
	}
	if rows := b.Len(); rows%rowsAhead == 0 && b.guessAhead {
		if err := b.fetchRows(rows + 2*rowsAhead); err != nil {
			return err
		}
	}
	return b.derive()
}

// Repeats reports whether an event's book is that of the contract's last event.
func (b *Builder) Repeats(e *Event) bool {
	if b.Len() == 0 || b.days[len(b.days)-1].Symbol != b.contract {
		return false
	}
	if isOrderly(&b.book) && b.wasHalted() != e.Halted {
		return false
	}
	for side, levels := range [2][]Level{e.Bids[:b.layout.Depth], e.Asks[:b.layout.Depth]} {
		shown := slices.DeleteFunc(slices.Clone(levels), Level.Absent)
		if !slices.EqualFunc(shown, b.book[side][:b.shown[side]], func(given Level, kept tape.Level) bool {
			return given == Level{int64(kept.Price) * b.Tick(), kept.Size}
		}) {
			return false
		}
	}
	return true
}

// isOrderly reports whether a book has both sides, and is not locked or crossed.
func isOrderly(book *tape.Book) bool {
	bid, ask := book[tape.Bid][0], book[tape.Ask][0]
	return bid.Size != 0 && ask.Size != 0 && bid.Price < ask.Price
}

func (b *Builder) derive() error { return b.deriver.catchUp(b.days, b.layout.Depth, b.Tick()) }

// Tick returns the tick so far, which RefineTick may still shrink.
func (b *Builder) Tick() int64 { return b.layout.Instrument.Tick }

// Finish returns the dataset, which takes over the builder's memory. The
// report says what was read, assumed and dropped; it must marshal as JSON.
func (b *Builder) Finish(report map[string]any) (*Dataset, error) {
	defer b.Discard()
	switch {
	case b.Len() == 0 && b.outsideHours > 0:
		return nil, fault.Data.Errorf("all %d events lie outside the hours %q; pass other hours=",
			b.outsideHours, b.layout.Hours)
	case b.Len() == 0:
		return nil, fault.Data.Errorf("the data holds no events")
	case b.Tick() == 0:
		return nil, fault.Data.Errorf("the books hold no price to infer the tick from; pass tick_size=")
	}
	if err := b.derive(); err != nil {
		return nil, err
	}
	b.priceMoves()
	b.stopPaging()
	for _, column := range b.store.files() {
		if err := column.Trim(); err != nil {
			return nil, err
		}
	}
	return b.handOver(report), nil
}

func (b *Builder) handOver(report map[string]any) *Dataset {
	data := newDataset(b.store, b.layout, b.days, report)
	b.store = store{}
	return data
}

// Discard frees what the builder holds. After Finish it does nothing.
func (b *Builder) Discard() {
	b.stopPaging()
	b.movePrices.Free()
	b.store.free()
}
