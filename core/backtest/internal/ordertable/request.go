package ordertable

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"fxt/core/internal/column"
	"fxt/core/internal/spelling"
	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/sim/engine"
)

// The words of each column, at their values' indexes.
var (
	actions      = []string{engine.New: "new", engine.Cancel: "cancel", engine.Modify: "modify"}
	sides        = []string{tape.Bid: "buy", tape.Ask: "sell"}
	timesInForce = []string{engine.GTC: "gtc", engine.IOC: "ioc", engine.FOK: "fok", engine.PostOnly: "post_only"}
)

// These bounds are those of market data: no sum of a time and a latency
// overflows, nor a step of one tick from a price.
const maxTicks = math.MaxInt32 - 1

var lastTime = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano()

// placement is the row that placed an order, and what it asked.
type placement struct {
	row     int
	request engine.Request
}

// converter turns rows into requests, in the order that they reach the exchange.
type converter struct {
	*columns
	rows        []int
	tick, shift int64
	orders      map[string]placement
}

func (c *converter) request(row int) (engine.Request, error) {
	var r engine.Request
	action, err := word("action", row, c.actions[row], actions)
	if err != nil {
		return r, err
	}
	r.Action = engine.Action(action)
	if c.ids[row] == "" {
		return r, cellError("order_id", row, "the id is missing")
	}
	steps := []func(int, *engine.Request) error{c.setTimes, c.place, c.setLots, c.setPrice}
	switch r.Action {
	case engine.Cancel:
		steps = append(steps[:1], c.follow)
	case engine.Modify:
		steps[1] = c.follow
	}
	for _, step := range steps {
		if err := step(row, &r); err != nil {
			return r, err
		}
	}
	if r.Action == engine.New {
		c.orders[c.ids[row]] = placement{row, r}
	}
	return r, nil
}

func (c *converter) setTimes(row int, r *engine.Request) error {
	sent, arrived := c.sent[row], c.arrived[row]
	switch {
	case sent < 0 || sent >= lastTime:
		return cellError("ts", row, "the time is missing or outside the years 1970 to 2199")
	case arrived == market.NoTime:
		arrived = engine.AfterLatency
	case arrived >= lastTime:
		return cellError("ts_arrived", row, "the time is after the year 2199")
	case arrived < sent:
		return cellError("ts_arrived", row, "the request arrives at %s, before it is sent at %s",
			column.FormatTime(arrived), column.FormatTime(sent))
	case arrived < sent+c.shift:
		return cellError("ts_arrived", row, "the request arrives %v after its ts, but ts is on the clock of the data's "+
			"ts_recv, which is at least %v behind the exchange's", time.Duration(arrived-sent), time.Duration(c.shift))
	}
	r.Sent, r.Arrival = sent+c.shift, arrived
	return nil
}

// place fills in what only a new order has.
func (c *converter) place(row int, r *engine.Request) error {
	if earlier, used := c.orders[c.ids[row]]; used {
		return cellError("order_id", row, "order %s was already placed in row %d; give each new order its own id",
			c.shownID(row), earlier.row)
	}
	side, err := word("side", row, c.sides[row], sides)
	if err != nil {
		return err
	}
	tif, err := word("tif", row, cmp.Or(c.tif[row], timesInForce[engine.GTC]), timesInForce)
	r.Order, r.Side, r.TIF = int64(len(c.orders)+1), uint8(side), engine.TimeInForce(tif)
	return err
}

// follow ties a cancel or a modify to its order.
func (c *converter) follow(row int, r *engine.Request) error {
	order, placed := c.orders[c.ids[row]]
	if !placed {
		return c.unplaced(row, actions[r.Action])
	}
	r.Order, r.Stop = order.request.Order, order.request.Stop
	if r.Action == engine.Modify && order.request.Market != 0 {
		return cellError("action", row, "order %s of row %d is a market order, which cannot be modified",
			c.shownID(row), order.row)
	}
	if c.sides[row] == "" {
		return nil
	}
	side, err := word("side", row, c.sides[row], sides)
	if err == nil && uint8(side) != order.request.Side {
		return cellError("side", row, "order %s of row %d is a %s, and its side cannot change",
			c.shownID(row), order.row, sides[order.request.Side])
	}
	return err
}

func (c *converter) unplaced(row int, action string) error {
	for _, other := range c.rows {
		if c.ids[other] == c.ids[row] && plain(c.actions[other]) == actions[engine.New] {
			return cellError("order_id", row, "the %s comes before order %s is placed, in row %d", action, c.shownID(row), other)
		}
	}
	return cellError("order_id", row, "there is no new order %s to %s", c.shownID(row), action)
}

func (c *converter) setLots(row int, r *engine.Request) error {
	if math.IsNaN(c.lots[row]) {
		return cellError("qty", row, "a %s request needs a quantity", actions[r.Action])
	}
	r.Lots = int64(c.lots[row])
	return c.checkWholeLots(row)
}

func (t *columns) checkWholeLots(row int) error {
	if lots := t.lots[row]; lots < 1 || lots > engine.MaxLots || lots != math.Trunc(lots) {
		return cellError("qty", row, "%v is not a whole number of lots from 1 to %d", lots, engine.MaxLots)
	}
	return nil
}

func (c *converter) setPrice(row int, r *engine.Request) error {
	name, price := "price", c.prices[row]
	switch isStop := c.isStop(row); {
	case r.Action == engine.Modify && isStop && r.Stop == 0:
		return cellError(stopColumn, row, "a modify cannot make a stop of order %s", c.shownID(row))
	case r.Action == engine.Modify && !isStop && r.Stop != 0:
		return cellError(stopColumn, row, "a modify of a stop needs a stop_price, even an unchanged one")
	case isStop && price != market.NoPrice:
		return cellError(stopColumn, row, "stop-limit orders are not simulated; a stop goes at market, and its price is null")
	case isStop && r.TIF != engine.GTC:
		return cellError("tif", row, "a stop order waits for its trigger, so its tif is gtc")
	case isStop:
		name, price, r.Stop = stopColumn, c.stops[row], 1
	}
	ticks := price / c.tick
	switch {
	case price == market.NoPrice && r.Action == engine.Modify:
		return cellError("price", row, "a modify request needs a price, even an unchanged one")
	case price == market.NoPrice && r.TIF == engine.PostOnly:
		return cellError("price", row, "a post_only order needs a price")
	case price == market.NoPrice:
		r.Market = 1
	case price%c.tick != 0:
		return cellError(name, row, "%v is not a multiple of the tick size %v", points(price), points(c.tick))
	case ticks > maxTicks || ticks < -maxTicks:
		return cellError(name, row, "%v is more than %d ticks of %v", points(price), maxTicks, points(c.tick))
	default:
		r.Price = int32(ticks)
	}
	return nil
}

// word returns the index of a cell's text among the words that its column allows.
func word(name string, row int, text string, allowed []string) (int, error) {
	if index := slices.Index(allowed, plain(text)); index >= 0 {
		return index, nil
	}
	choices := strings.Join(allowed, ", ")
	if text == "" {
		return 0, cellError(name, row, "it is empty, and must be one of %s", choices)
	}
	return 0, cellError(name, row, "%.60q is not one of %s%s", text, choices, spelling.Hint(text, allowed))
}

func plain(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func (t *columns) shownID(row int) string {
	if t.textIDs {
		return strconv.Quote(t.ids[row])
	}
	return t.ids[row]
}

func points(price int64) float64 { return float64(price) / market.PriceScale }
