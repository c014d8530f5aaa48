package tardis

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"fxt/core/fault"
	"fxt/core/market"
)

// earliestRoll is how long before a settlement a venue may name the next. Any earlier, and it has moved the first.
const earliestRoll = int64(time.Minute)

// Funding is what derivative_ticker files say of one symbol.
type Funding struct {
	// Settlements have rising times, and the last rate published for each.
	Settlements []market.Funding
	// HasRates is set even if no row says when its rate is paid.
	HasRates bool
	// Dates are the UTC dates with rows, as days since 1970.
	Dates map[int32]bool
}

// Tickers is the funding of each symbol in some files.
type Tickers map[key]*Funding

// Of returns nil for a symbol that the files do not hold.
func (t Tickers) Of(exchange, symbol string) *Funding { return t[key{exchange, symbol}] }

// ReadTickers reads derivative_ticker files.
func ReadTickers(ctx context.Context, files []File, open Open) (Tickers, error) {
	tickers := Tickers{}
	for _, f := range inOrder(files) {
		if err := tickers.read(ctx, f.Path, open); !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	return tickers, nil
}

func (t Tickers) read(ctx context.Context, path string, open Open) error {
	batches, release, err := open(path)
	if err != nil {
		return err
	}
	defer release()
	c, err := newChannel(batches, false)
	for err == nil {
		if err = c.advance(); err != nil {
			break
		}
		if c.Row == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if t[c.key()] == nil {
			t[c.key()] = &Funding{Dates: map[int32]bool{}}
		}
		err = t[c.key()].add(c)
	}
	return err
}

func (f *Funding) add(c *channel) error {
	next := market.Funding{Time: c.fundingTimes[c.Row], Rate: c.fundingRates[c.Row]}
	f.Dates[int32(c.localTime()/day)] = true
	if math.IsNaN(next.Rate) {
		return nil
	}
	if f.HasRates = true; next.Time <= 0 {
		return nil
	}
	if math.Abs(next.Rate) >= 1 {
		return fault.Data.Errorf("%s has a funding_rate of %v; it is a share of the position, such as 0.0001",
			c.Where(), next.Rate)
	}
	for n := len(f.Settlements); n > 0; n-- {
		last := f.Settlements[n-1]
		if last.Time >= next.Time && c.time() > next.Time { // it is paid, and the rate may be the next one's
			return nil
		}
		if last.Time < next.Time && last.Time-c.time() <= earliestRoll {
			break
		}
		f.Settlements = f.Settlements[:n-1]
	}
	f.Settlements = append(f.Settlements, next)
	return nil
}
