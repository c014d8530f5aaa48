package program

// Host runs a strategy's methods outside the engine, as Python does under compile=False. It fills in the call's
// Answer, which starts as zeros.
type Host func(*Call)

// MostShown is the most numbers that a Call shows.
const MostShown = 1 << 15

// Call is one of a method, or the reply to a question that it has asked. That of FnAct asks for the actions of as many
// observations as Backtest says, and its Answer has them from AnswerArgument on.
type Call struct {
	// Strategy is Policy.Host, and Backtest tells apart those that run at once.
	Strategy, Backtest int64
	Function           Function
	// Shown has a value for each of Names.
	Names         []string
	Shown, Answer []float64
}

// The places in an answer. Each Slot's price and lots follow from AnswerOrders on.
const (
	// AnswerAsks is 1 if the method has yet to end, and wants what is shown of AnswerArgument: a price, or seconds ago.
	AnswerAsks = iota
	AnswerArgument
	AnswerTargets
	AnswerLots
	AnswerLimits
	AnswerLimit
	AnswerWakes
	AnswerWake
	AnswerOrders
)
