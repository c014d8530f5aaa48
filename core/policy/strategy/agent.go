package strategy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"fxt/core/model/feature"
	"fxt/core/policy/program"
)

const act, observe, reward = "act", "observe", "reward"

// The most numbers in an action and in an observation.
const (
	MaxActions      = 64
	MaxObservations = 1024
)

// mostChoices is the largest whole number that a float32 action holds exactly.
const mostChoices = 1 << 24

// Actions bounds each number of an agent's action.
type Actions struct {
	Low  []Number `json:"low"`
	High []Number `json:"high"`
	// Whole actions are choices, and one out of range is a fault. Others are clipped.
	Whole bool `json:"whole"`
	// Scalar gives act its one number alone, and not in a list.
	Scalar bool `json:"scalar"`
}

func (a *Actions) check() error {
	if count := len(a.Low); count < 1 || count > MaxActions || len(a.High) != count || a.Scalar && count > 1 {
		return fmt.Errorf("an action has from 1 to %d numbers, each with a low and a high", MaxActions)
	}
	for k, low := range a.Low {
		if !(low <= a.High[k]) {
			return errors.New("an action's low must not be above its high")
		} else if a.Whole && max(-low, a.High[k]) > mostChoices {
			return fmt.Errorf("a discrete action lies within ±%d", mostChoices)
		}
	}
	return nil
}

// methods returns those that the engine calls, in the order in which they may first set state.
func (s *Strategy) methods() []string {
	if s.Actions == nil {
		return methods
	}
	return append(slices.Clip(methods), act, observe)
}

// callAct shows act its action, within bounds.
func (c *compiler) callAct() {
	var items []value
	for k := range c.Actions.Low {
		x := c.answer(program.StepActions + k)
		low, high := c.Number(float64(c.Actions.Low[k])), c.Number(float64(c.Actions.High[k]))
		c.faultUnless(x.IsNumber(), "the action is NaN")
		if c.Actions.Whole {
			c.faultUnless(c.isWhole(x).And(low.LessEqual(x)).And(x.LessEqual(high)), "the action is not one of the choices")
		}
		items = append(items, c.shown(market{now, unnamed}, fmt.Sprintf("action[%d]", k), x.Max(low).Min(high)))
	}
	action := value(&sequence{aTuple, items})
	if c.Actions.Scalar {
		action = items[0]
	}
	c.call(c.field(self, act), []value{market{now, unnamed}, action}, nil)
}

// callObserve returns the observation, and then the reward.
func (c *compiler) callObserve() (shown []node) {
	line, before := c.line, c.now.asks
	observation := c.call(c.field(self, observe), []value{market{now, unnamed}}, nil)
	if c.line = line; observation == (none{}) {
		c.fail("observe returns nothing; return a list of numbers")
	}
	for _, x := range c.flattened(observation) {
		shown = append(shown, x.Abs().LessEqual(c.Number(math.MaxFloat32)).Select(x, c.Number(0)))
	}
	if len(shown) < 1 || len(shown) > MaxObservations {
		c.fail("observe returns %d numbers, and must return from 1 to %d", len(shown), MaxObservations)
	}
	earned := c.branch(c.answer(program.StepIsFirst).IsTrue(), func() value { return c.Number(0) }, c.callReward)
	if asked := c.now.asks; asked.wake != before.wake || asked.of[0].take != before.of[0].take {
		c.fail("observe and reward only look; call m.target and m.wake_at in act")
	}
	return append(shown, c.number(earned))
}

func (c *compiler) callReward() value {
	pnl, member := c.answer(program.StepPnl), c.globals[0].members[reward]
	if member == nil {
		return pnl
	}
	c.enterMethod(member)
	line, earned := c.line, c.call(c.field(self, reward), []value{market{now, unnamed}, pnl}, nil)
	if c.line = line; earned == (none{}) {
		c.fail("reward returns nothing; return a number")
	}
	c.faultUnless(c.number(earned).Abs().Less(c.Number(math.Inf(1))), "the reward is NaN or infinite")
	return c.number(earned)
}

// enterMethod has mistakes quote its def.
func (c *compiler) enterMethod(member *syntax) {
	c.enter(member)
	if f, is := c.eval(member).(function); is {
		c.enter(f.syntax)
	}
}

// flattened returns the numbers of a list, and of any lists in it.
func (c *compiler) flattened(v value) (numbers []node) {
	c.nest()
	defer c.unnest()
	if c.spend(1); c.holdsNumber(v) {
		return []node{c.number(v)}
	}
	for _, item := range c.itemsOf(v) {
		numbers = append(numbers, c.flattened(item)...)
	}
	return numbers
}

var stepAnswers = map[string]int{
	"episode_left": program.StepLeft, "fee_per_lot": program.StepFeePerLot, "fee_bps": program.StepFeeBps,
}

// agentAttribute returns what only an agent's m has.
func (c *compiler) agentAttribute(m market, name string) value {
	if c.Actions == nil {
		c.fail("only an fxt.Agent has m.%s%s", name, map[string]string{
			"features": "; pass those that you need of fxt.features(data) in columns=",
		}[name])
	} else if place := stepAnswers[name]; place != 0 {
		return c.shown(m, name, c.answer(place))
	}
	return c.shownList(m, name, feature.Count, func(k int) node {
		return c.Load(program.VarColumn, len(c.scope.Columns)+k)
	})
}

// checkAgent refuses a class whose methods do not make an agent.
func (c *compiler) checkAgent() {
	members := c.globals[0].members
	if members[act] == nil || members[observe] == nil {
		c.fail("%.60s needs the methods act(self, m, action) and observe(self, m)", c.Name)
	} else if members[onStart] != nil {
		c.enterMethod(members[onStart])
		c.fail("nothing outlasts an episode, so an agent has no on_start; set its state in on_day")
	}
}

// restingMethod returns the one whose resting orders stand.
func (c *compiler) restingMethod() string {
	if c.Actions == nil {
		return onEvent
	}
	return cmp.Or(c.restsIn, act)
}

func (c *compiler) agent(observations int) *program.Agent {
	return &program.Agent{
		Actions: len(c.Actions.Low), Observations: observations, HasDecisions: c.globals[0].members[onEvent] != nil,
		RestsIn:      map[string]program.Function{act: program.FnAct, onEvent: program.FnDecide}[c.restingMethod()],
		FirstFeature: len(c.scope.Columns),
	}
}
