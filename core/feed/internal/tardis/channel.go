package tardis

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/fault"
	"fxt/core/feed/internal/levels"
	"fxt/core/feed/internal/rows"
	"fxt/core/internal/column"
	"fxt/core/market"
)

// Kind is one of Tardis's types of data.
type Kind string

// The kinds that are read. Snapshots are book_snapshot_5 and book_snapshot_25, and book_ticker is Quotes too.
const (
	Snapshots  Kind = "book_snapshot"
	Quotes     Kind = "quotes"
	Increments Kind = "incremental_book_L2"
	Trades     Kind = "trades"
	Ticker     Kind = "derivative_ticker"
)

func (k Kind) isDepth() bool { return k == Snapshots || k == Increments }

// KindOf tells a table's kind by its columns, and returns "" if it is none of these.
func KindOf(schema *arrow.Schema) Kind {
	has := func(name string) bool {
		return slices.ContainsFunc(schema.Fields(), func(f arrow.Field) bool { return column.Canonical(f.Name) == name })
	}
	switch {
	case !has("local_timestamp"):
	case has("bids[0].price"):
		return Snapshots
	case has("bid_price") && !has("strike_price"): // which an options_chain has too
		return Quotes
	case has("funding_rate") && has("funding_timestamp"):
		return Ticker
	case has("is_snapshot"):
		return Increments
	case has("side") && has("amount"):
		return Trades
	}
	return ""
}

// channel is one table, standing on its next row.
type channel struct {
	*rows.Cursor
	name string
	kind Kind
	// depth is how many levels are kept, and levels how many a table of snapshots has.
	depth, levels int
	// isFused says that there are files of both quotes and depth.
	isFused bool
	release func()
	// reads convert one column each.
	reads []func()

	exchanges, symbols []string
	times, localTimes  []int64
	isSnapshot         []bool
	sides              []byte
	prices             []int64
	amounts            []float64
	shown              [2][]levelColumns
	fundingTimes       []int64
	fundingRates       []float64
}

type levelColumns struct {
	prices  []int64
	amounts []float64
}

func newChannel(batches array.RecordReader, isFused bool) (*channel, error) {
	c := &channel{Cursor: rows.New(batches), kind: KindOf(batches.Schema()), depth: market.MaxDepth, isFused: isFused}
	c.name = c.Name()
	b := binder{channel: c}
	bind(&b, "exchange", &c.exchanges, column.Texts)
	bind(&b, "symbol", &c.symbols, column.Texts)
	bind(&b, "timestamp", &c.times, microseconds)
	bind(&b, "local_timestamp", &c.localTimes, c.receipts)
	switch c.kind {
	case Increments:
		bind(&b, "is_snapshot", &c.isSnapshot, column.Booleans)
		b.bindRow("bid", "ask")
	case Trades:
		b.bindRow("buy", "sell", "unknown")
	case Quotes:
		c.depth = 1
		b.bindLevels(1, func(int) string { return "%s_%s" })
	case Ticker:
		bind(&b, "funding_timestamp", &c.fundingTimes, optionalMicroseconds)
		bind(&b, "funding_rate", &c.fundingRates, column.Decimals)
	default:
		c.levels = countLevels(c.Names)
		c.depth = min(c.levels, market.MaxDepth)
		read := c.depth
		if isFused { // deeper levels come into view as quotes pass the others
			read = c.levels
		}
		b.bindLevels(read, func(level int) string { return fmt.Sprintf("%%ss[%d].%%s", level) })
	}
	if b.repeated != "" {
		return nil, fault.Data.Errorf("%s has two columns named %q; drop one", c.Name(), b.repeated)
	}
	if len(b.missing) > 0 || c.kind == "" {
		return nil, fault.Data.Errorf("%s is like Tardis's %s, but has no column %s",
			c.Name(), c.kind, strings.Join(b.missing, ", "))
	}
	c.Only(b.columns)
	return c, nil
}

var levelColumn = regexp.MustCompile(`^(?:bid|ask)s\[(\d{1,4})\]\.(?:price|amount)$`)

// countLevels goes by the deepest column, so that one missing above it is noticed.
func countLevels(names []string) (count int) {
	for _, name := range names {
		if parts := levelColumn.FindStringSubmatch(column.Canonical(name)); parts != nil {
			level, _ := strconv.Atoi(parts[1]) // it is a few digits
			count = max(count, level+1)
		}
	}
	return count
}

// binder ties columns to the channel's fields.
type binder struct {
	*channel
	columns  []int
	missing  []string
	repeated string
}

func bind[T any](b *binder, name string, out *T, convert func(string, arrow.Array) (T, error)) {
	matches := func(own string) bool { return column.Canonical(own) == name }
	at := slices.IndexFunc(b.Names, matches)
	if at < 0 {
		b.missing = append(b.missing, name)
	} else if slices.ContainsFunc(b.Names[at+1:], matches) {
		b.repeated = name
	}
	b.columns, b.reads = append(b.columns, at), append(b.reads, func() { rows.Read(b.Cursor, at, out, convert) })
}

// bindRow takes the words for levels.Bid, Ask and UnknownSide.
func (b *binder) bindRow(sideNames ...string) {
	bind(b, "side", &b.sides, oneOf(sideNames))
	bind(b, "price", &b.prices, column.Prices)
	bind(b, "amount", &b.amounts, column.Sizes)
}

// bindLevels takes the pattern of each level's names, given a side and "price" or "amount".
func (b *binder) bindLevels(count int, pattern func(level int) string) {
	b.shown = [2][]levelColumns{make([]levelColumns, count), make([]levelColumns, count)}
	for level := range count {
		for side, name := range []string{"bid", "ask"} {
			bind(b, fmt.Sprintf(pattern(level), name, "price"), &b.shown[side][level].prices, column.Prices)
			bind(b, fmt.Sprintf(pattern(level), name, "amount"), &b.shown[side][level].amounts, column.Sizes)
		}
	}
}

func optionalMicroseconds(name string, cells arrow.Array) ([]int64, error) {
	return rows.Times(name, cells, nil, time.Microsecond)
}

func microseconds(name string, cells arrow.Array) ([]int64, error) {
	times, err := optionalMicroseconds(name, cells)
	if row := slices.IndexFunc(times, func(t int64) bool { return t < 0 }); row >= 0 && err == nil {
		err = column.CellError(name, row, errors.New("the time is missing or before 1970"))
	}
	return times, err
}

// receipts reads local_timestamp, which unlike an exchange's time always has its last digit.
func (c *channel) receipts(name string, cells arrow.Array) ([]int64, error) {
	times, err := microseconds(name, cells)
	if err == nil && c.Index() == 0 && rows.AreCounts(cells) {
		err = c.CheckDigits(name, times)
	}
	return times, err
}

// oneOf reads each word as its place in a list.
func oneOf(words []string) func(string, arrow.Array) ([]byte, error) {
	return func(name string, cells arrow.Array) ([]byte, error) {
		texts, err := column.Texts(name, cells)
		places := make([]byte, len(texts))
		for row, text := range texts {
			place := slices.Index(words, strings.ToLower(text))
			if place < 0 {
				return nil, column.CellError(name, row, fmt.Errorf("%.40q is not one of %s", text, strings.Join(words, ", ")))
			}
			places[row] = byte(place)
		}
		return places, err
	}
}

func (c *channel) advance() error {
	return c.Next(func() error {
		for _, read := range c.reads {
			read()
		}
		return nil
	})
}

// close lets go of the buffers too, as instruments remember their channels.
func (c *channel) close() {
	c.release()
	*c = channel{name: c.name, kind: c.kind, depth: c.depth, levels: c.levels}
}

func (c *channel) time() int64      { return c.times[c.Row] }
func (c *channel) localTime() int64 { return c.localTimes[c.Row] }
func (c *channel) key() key         { return key{c.exchanges[c.Row], c.symbols[c.Row]} }

func (c *channel) stamp() levels.Stamp {
	return levels.Stamp{Time: c.time(), LocalTime: c.localTime(), From: c.name}
}

func (c *channel) level(side, k int) levels.Level {
	return levels.Level{Price: c.shown[side][k].prices[c.Row], Amount: c.shown[side][k].amounts[c.Row]}
}
