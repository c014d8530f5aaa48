package ordertable

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/backtest/internal/localclock"
	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/sim/engine"
)

var (
	fillColumns = []string{"ts", "order_id", "qty", "price"}
	// fillIDColumns are the names that venues have for a fill's own id.
	fillIDColumns = []string{"fill_id", "exec_id", "trade_id"}
)

const (
	// clockSlack allows for times that are rounded to a second, and for two clocks that disagree.
	clockSlack = int64(2 * time.Second)
	// slowestRequest is longer than any request takes, and shorter than any difference of zones.
	slowestRequest = int64(5 * time.Minute)
)

// ReadFills reads a table with the columns ts, order_id, qty and price: what the tables' orders really got. It returns
// each market's fills in order of time, without their Event.
func ReadFills(r array.RecordReader, names []string, markets []Market, tables []*Table) ([][]engine.Fill, error) {
	fills, err := readFills(r, names, markets, tables)
	if err != nil {
		return nil, fault.Data.Errorf("fills: %w", err)
	}
	return fills, nil
}

func readFills(r array.RecordReader, names []string, markets []Market, tables []*Table) ([][]engine.Fill, error) {
	t, err := readFillColumns(r, sharedZone(markets), names)
	if err != nil {
		return nil, err
	}
	rows, err := t.rowsOfEach(names)
	if err != nil {
		return nil, err
	}
	fills := make([][]engine.Fill, len(markets))
	for k, m := range markets {
		if fills[k], err = t.match(rows[k], tables[k], m.Tick); err != nil {
			return nil, err
		}
	}
	return fills, nil
}

// fillTable keeps the fills' times in sent.
type fillTable struct {
	columns
	fillIDColumn string
	fillIDs      []string
}

func readFillColumns(r array.RecordReader, zone *time.Location, names []string) (*fillTable, error) {
	t, positions := &fillTable{}, map[string]int{}
	for position, field := range r.Schema().Fields() {
		name := column.Canonical(field.Name)
		if _, twice := positions[name]; twice && slices.Contains(fillColumns, name) {
			return nil, fault.Data.Errorf("there are two columns named %q", name)
		} else if slices.Contains(fillIDColumns, name) {
			t.fillIDColumn = cmp.Or(t.fillIDColumn, name)
		}
		positions[name] = position
	}
	for _, name := range fillColumns {
		if _, found := positions[name]; !found {
			return nil, fault.Data.Errorf("the column %q is missing; the table needs %s", name,
				strings.Join(fillColumns, ", "))
		}
	}
	named, err := findInstruments(r.Schema(), names, positions)
	if err != nil {
		return nil, err
	}
	t.textIDs = holdsText(r.Schema().Field(positions["order_id"]).Type)
	times := func(name string, a arrow.Array) ([]int64, error) { return localclock.Read(name, a, zone) }
	for r.Next() {
		b, first := batch{record: r.Record(), positions: positions}, len(t.sent)
		extend(&b, &t.sent, "ts", times)
		extend(&b, &t.ids, "order_id", readIDs)
		extend(&b, &t.lots, "qty", column.Sizes)
		extend(&b, &t.prices, "price", column.Prices)
		if t.fillIDColumn != "" {
			extend(&b, &t.fillIDs, t.fillIDColumn, readIDs)
		}
		if named {
			extend(&b, &t.instruments, instrumentColumn, column.Texts)
		}
		if b.err != nil {
			return nil, column.Shift(b.err, int64(first))
		}
	}
	if err := r.Err(); err != nil {
		return nil, fault.Data.Errorf("the table cannot be read: %w", err)
	}
	return t, nil
}

// life is what an order's requests allow of its fills.
type life struct {
	placed *engine.Request
	// ends is when it was last cancelled, or sent if it cannot rest.
	ends int64
	// limit is the furthest of its prices.
	limit        int32
	most, filled int64
}

func (s *Table) lives() map[string]*life {
	lives := make(map[string]*life, len(s.ids))
	for k := range s.Requests {
		r := &s.Requests[k]
		switch id := s.ids[r.Order-1]; r.Action {
		case engine.New:
			lives[id] = &life{placed: r, ends: lastTime, limit: r.Price, most: r.Lots}
			if r.Market != 0 || r.TIF == engine.IOC || r.TIF == engine.FOK {
				lives[id].ends = r.Sent
			}
		case engine.Cancel:
			lives[id].ends = r.Sent
		case engine.Modify:
			l := lives[id]
			// A modify needs a lot that is still working, and replaces it.
			l.most, l.ends = l.most-1+r.Lots, lastTime
			if tape.Direction(int(l.placed.Side))*(int64(r.Price)-int64(l.limit)) > 0 {
				l.limit = r.Price
			}
		}
	}
	return lives
}

// match ties each of some rows to its order, and refuses one that the order could not have got.
func (t *fillTable) match(rows []int, orders *Table, tick int64) ([]engine.Fill, error) {
	lives, seen := orders.lives(), map[[2]string]int{}
	fills := make([]engine.Fill, 0, len(rows))
	for _, row := range rows {
		l := lives[t.ids[row]]
		if t.ids[row] == "" {
			return nil, cellError("order_id", row, "the id is missing")
		} else if l == nil {
			return nil, cellError("order_id", row, "there is no new order %s among the orders; both tables need the "+
				"same ids, such as your own and not the venue's", t.shownID(row))
		}
		if t.fillIDs != nil && t.fillIDs[row] != "" {
			key := [2]string{t.ids[row], t.fillIDs[row]}
			if earlier, twice := seen[key]; twice {
				return nil, cellError(t.fillIDColumn, row, "it is a duplicate of the fill in row %d", earlier)
			}
			seen[key] = row
		}
		if err := cmp.Or(t.checkTime(row, l), t.checkLots(row, l), t.checkPrice(row, l, tick)); err != nil {
			return nil, err
		}
		l.filled += int64(t.lots[row])
		fills = append(fills, engine.Fill{
			Time: t.sent[row], Order: l.placed.Order, Side: int(l.placed.Side), Lots: int64(t.lots[row]),
			Price: int32(t.prices[row] / tick),
		})
	}
	slices.SortStableFunc(fills, func(a, b engine.Fill) int { return cmp.Compare(a.Time, b.Time) })
	return fills, nil
}

func (t *fillTable) checkTime(row int, l *life) error {
	const advice = "check that the orders and the fills are in the same time zone, and that integers are nanoseconds"
	switch ts := t.sent[row]; {
	case ts < 0 || ts >= lastTime:
		return cellError("ts", row, "the time is missing or outside the years 1970 to 2199")
	case ts < l.placed.Sent-clockSlack:
		return cellError("ts", row, "order %s fills %v before it is sent; %s", t.shownID(row),
			time.Duration(l.placed.Sent-ts).Round(time.Second), advice)
	case ts > l.ends+slowestRequest:
		return cellError("ts", row, "order %s fills %v after it has ended; %s", t.shownID(row),
			time.Duration(ts-l.ends).Round(time.Second), advice)
	}
	return nil
}

func (t *fillTable) checkLots(row int, l *life) error {
	if err := t.checkWholeLots(row); err != nil {
		return err
	} else if total := l.filled + int64(t.lots[row]); total > l.most {
		return cellError("qty", row, "order %s has now filled %d lots, but asked for at most %d; drop duplicate "+
			"rows, and give each fill's own lots, not a running total", t.shownID(row), total, l.most)
	}
	return nil
}

func (t *fillTable) checkPrice(row int, l *life, tick int64) error {
	price, hasLimit := t.prices[row], l.placed.Market == 0 && l.placed.Stop == 0
	switch {
	case price == market.NoPrice:
		return cellError("price", row, "the price is missing")
	case price%tick != 0 || math.Abs(float64(price/tick)) > maxTicks:
		return cellError("price", row, "%v is not a price with the tick size %v; give each fill's own price, not an "+
			"average", points(price), points(tick))
	case hasLimit && tape.Direction(int(l.placed.Side))*(price/tick-int64(l.limit)) > 0:
		return cellError("price", row, "order %s is a %s with a limit of %v, and cannot fill at %v", t.shownID(row),
			sides[l.placed.Side], points(int64(l.limit)*tick), points(price))
	}
	return nil
}
