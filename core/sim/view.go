package sim

import (
	"sync/atomic"

	"fxt/core/policy/program"
	"fxt/core/sim/engine"
)

// view returns a strategy's state and inputs, in its own units.
func (t *trader) view() []float64 { return t.viewInto(make([]float64, len(t.policy.Shown))) }

func (t *trader) viewInto(shown []float64) []float64 {
	t.Functions[program.FnView].Run(t.frame)
	for k := range shown {
		shown[k] = t.result(program.VarShown, k)
	}
	return shown
}

func (t *trader) line(place int) program.Line {
	if place < len(t.policy.Lines) {
		return t.policy.Lines[place]
	}
	return program.Line{}
}

// explain records the decision that has just placed or modified an order, if that is the one asked about.
func (m *orderManager) explain(order int64, line int) {
	if m.trader.log != nil {
		m.recordIfAsked(order, line)
	}
}

func (m *orderManager) recordIfAsked(order int64, line int) {
	if t := m.trader; t.log.explains == t.log.earlierOrders+order && t.log.explanation == nil &&
		t.at.now >= t.log.explainsFrom {
		t.log.explanation = &engine.Decision{
			Event: t.at.event, Time: t.at.now, Function: t.function, Line: t.line(int(m.result(program.VarLine, line))),
			Before: t.before, After: t.view(), Instrument: m.number,
		}
	}
}

// hosted is a backtest's call of its program.Host.
type hosted struct {
	host program.Host
	program.Call
}

// hostedBacktests numbers them, as several calls may share a host.
var hostedBacktests atomic.Int64

func newHosted(host program.Host, p *program.Policy, answers int) *hosted {
	return &hosted{host, program.Call{
		Strategy: p.Host, Backtest: hostedBacktests.Add(1), Names: p.Shown, Shown: make([]float64, len(p.Shown)),
		Answer: make([]float64, answers),
	}}
}

// ask has the host run a method, and answers its questions.
func (t *trader) ask(function program.Function) {
	call := &t.hosted.Call
	for call.Function = function; ; t.readPast() {
		t.viewInto(call.Shown)
		clear(call.Answer)
		t.hosted.host(call)
		for k, number := range call.Answer {
			t.set(program.VarAnswer, k, number)
		}
		if call.Answer[program.AnswerAsks] == 0 {
			return
		}
	}
}
