package program

// Agent is what an engine needs to know of a program that is stepped. See Program.Act and Observe.
type Agent struct {
	Actions, Observations int
	// RestsIn is the function that asks for resting orders: FnAct, or else FnDecide.
	RestsIn Function
	// HasDecisions is false if Decide does nothing.
	HasDecisions bool
	// FirstFeature is the Index of the VarColumn that has the first built-in feature.
	FirstFeature int
}

// The places of an agent's VarAnswer.
const (
	// StepIsFirst is 1 at the observation that starts an episode, which earns no reward.
	StepIsFirst = iota
	// StepPnl is the step's change in equity, in currency.
	StepPnl
	// StepLeft is the share of the episode that is yet to come.
	StepLeft
	// StepFeePerLot is the taker's, in currency, and StepFeeBps its other part.
	StepFeePerLot
	StepFeeBps
	StepActions
)

// RestsIn returns the function whose resting orders stand until it runs again.
func (p *Program) RestsIn() Function {
	if p.Agent != nil {
		return p.Agent.RestsIn
	}
	return FnDecide
}
