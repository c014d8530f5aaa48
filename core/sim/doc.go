// Package sim is the Go engine: the plain, event-by-event statement of the rules
// in docs/simulation.md. The kernels must match it bit for bit, so products are
// wrapped in float64() wherever a compiler could fuse them into an addition.
//
// A taker and a maker pass over the events at which those rules would change
// nothing. Reference and Replay pass over none.
//
// A backtest has two ends joined by a link with latency. The exchange holds the
// orders and the true ledger. The trader runs the policy, and knows only what
// the link has delivered. Package backtest is the way in for users.
package sim
