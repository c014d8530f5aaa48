package strategy

import (
	"errors"
	"math"
	"slices"

	"fxt/core/policy/program"
)

// A doubt is a call that is a mistake if some number is negative whenever the call is reached. It is judged for each
// strategy that shares the program, as consulting their parameters while compiling would give each its own.
type doubt struct {
	doubtAt
	cases []doubtCase
	// cleared says that a case can be right, whatever the parameters are.
	cleared bool
}

type doubtAt struct {
	line    int
	message string
	isError bool
}

type doubtCase struct{ taken, number node }

func anyValue(program.Variable) program.Range {
	return program.Range{Low: math.Inf(-1), High: math.Inf(1)}
}

func (c *compiler) doubtIfNegative(number node, isError bool, message string) {
	at := doubtAt{c.line, message, isError}
	c.spend(len(c.doubts) / 64)
	k := slices.IndexFunc(c.doubts, func(d doubt) bool { return d.doubtAt == at })
	if k < 0 {
		k, c.doubts = len(c.doubts), append(c.doubts, doubt{doubtAt: at})
	}
	d := &c.doubts[k]
	if d.cleared || slices.Contains(d.cases, doubtCase{c.now.taken, number}) {
		return
	}
	if r := c.forAnyParams.Range(number); r.Low >= 0 || r.High >= 0 && !number.IsFixed() {
		d.cleared, d.cases = true, nil
	} else {
		d.cases = append(d.cases, doubtCase{c.now.taken, number})
	}
}

func (d *doubt) holds(rows *program.Analysis) bool {
	isNegative := func(one doubtCase) bool { return rows.Range(one.number).High < 0 }
	if !slices.ContainsFunc(d.cases, isNegative) {
		return false
	}
	isNeverReached := func(one doubtCase) bool { return rows.Range(one.taken).High == 0 }
	reached := slices.DeleteFunc(slices.Clone(d.cases), isNeverReached)
	return len(reached) > 0 && !slices.ContainsFunc(reached, func(one doubtCase) bool { return !isNegative(one) })
}

// judge returns the doubts that hold for a strategy's parameters.
func (s *Strategy) judge(doubts []doubt, scope Scope) (warnings []string, _ error) {
	own := s.ParamNames()
	rows := program.NewAnalysis(func(v program.Variable) program.Range { return s.rangeIn(scope, paramOf(v, scope, own)) })
	for _, d := range doubts {
		if !d.holds(rows) {
			continue
		} else if d.isError {
			return nil, errors.New(s.quote(d.line, d.message))
		}
		warnings = append(warnings, s.quote(d.line, d.message))
	}
	return warnings, nil
}

// checkLots looks for the mistakes that would silently leave out an order, or send a wild one.
func (c *compiler) checkLots(m market, method string, lots node) {
	if c.prices[lots] {
		c.fail("the lots of m.%s are a price; its arguments are in the order (%s, lots)", method, parameters[method][0])
	}
	c.doubtIfNegative(lots, true,
		"the lots of m."+method+" are negative, which is no order; lots are positive on both sides")
	warnIf := func(holds bool, message string) {
		if holds {
			c.doubtIfNegative(c.Number(-1), false, message)
		}
	}
	position := c.marketNumber(m, "position")
	warnIf(method == "stop_buy" && lots == position, "m.position is negative for a short, which then has no stop; "+
		"write -m.position, or max(m.position, 0) to add to a long")
	warnIf(method == "stop_sell" && lots == position.Neg(), "-m.position is negative for a long, which then has no stop; "+
		"write m.position, or max(-m.position, 0) to add to a short")
}

// checkSeconds lets infinity pass, as a way to ask for the day's start.
func (c *compiler) checkSeconds(seconds node) {
	const day = 24 * 3600
	spare := seconds.Less(c.Number(math.Inf(1))).Select(c.Number(day).Sub(seconds), c.Number(0))
	c.doubtIfNegative(spare, false, "m.ago is given more than a day, so it always shows the day's start; "+
		"it takes seconds, not nanoseconds")
}
