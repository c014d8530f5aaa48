package model

import (
	"fmt"
	"maps"

	"fxt/core/market"
)

// The flaws: reasons why a model's alphas would mislead on some data. Run folders store these names.
const (
	Untrained     = "untrained"       // its weights are random
	InSample      = "in_sample"       // it was trained on some of the events
	FromTheFuture = "from_the_future" // it was trained on later events
)

// Flaws returns those that the model has on data, each with its warning.
func (m *Model) Flaws(data *market.Dataset) map[string]string {
	flaws := map[string]string{}
	if seed, random := m.Seed(); random {
		flaws[Untrained] = fmt.Sprintf("the model is UNTRAINED: its weights are random (seed %d), so these results are "+
			"NOISE; train one with fxt.train or fxt-backtest train", seed)
	}
	if span, known := m.Span(); known {
		maps.Copy(flaws, span.Flaws("model", data))
	}
	return flaws
}

// Flaws returns those that a learner which was trained on the span has on data.
func (s Span) Flaws(learner string, data *market.Dataset) map[string]string {
	flaws := map[string]string{}
	if before, within := s.eventsOf(data); within > 0 {
		flaws[InSample] = fmt.Sprintf("%d of the %d events lie in the span that the %s was trained on (%s), so these "+
			"results are in-sample and flatter it; backtest on later data", within, data.Len(), learner, s)
	} else if before > 0 {
		flaws[FromTheFuture] = fmt.Sprintf("%d of the %d events come before the span that the %s was trained on (%s), "+
			"so it has seen their future, which may flatter it; backtest on later data", before, data.Len(), learner, s)
	}
	return flaws
}
