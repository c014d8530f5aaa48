package backtest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/model"
	"fxt/core/model/feature"
	"fxt/core/policy/program"
	"fxt/core/progress"
	"fxt/core/setting"
	"fxt/core/sim/engine"
	"fxt/core/tensor"
)

// Steps has an agent backtested over whole days. The context's program.Host chooses its actions.
type Steps struct {
	// Step and Episode are as ParseSchedule takes them.
	Step    any `json:"step"`
	Episode any `json:"episode"`
	// Host is program.Call.Strategy, and not 0.
	Host int64 `json:"host"`
	// Trained is the data that it learnt from, if that is known.
	Trained *model.Span `json:"trained"`
}

// ParseSchedule reads a number as a count of events, and text or a time.Duration as a duration. A nil episode is a
// whole day.
func ParseSchedule(step, episode any) (s engine.Schedule, err error) {
	if s.Step, err = parseLength("step", step); err != nil || episode == nil {
		return s, err
	} else if s.Episode, err = parseLength("episode", episode); err != nil {
		return s, err
	} else if s.Step.InEvents == s.Episode.InEvents && s.Step.Count > s.Episode.Count {
		return s, fault.Setting.Errorf("a step of %s is longer than an episode of %s",
			LengthInWords(s.Step), LengthInWords(s.Episode))
	}
	return s, nil
}

func parseLength(name string, value any) (engine.Length, error) {
	const usage = `%s is a duration, such as "1s", or a count of events from 1 to 2,000,000,000, not %.60s`
	_, isText := value.(string)
	if _, isDuration := value.(time.Duration); isText || isDuration {
		nanoseconds, err := setting.ParseDuration(name, value)
		if err != nil || nanoseconds == 0 || setting.TooShort(nanoseconds) {
			return engine.Length{}, fault.Setting.Errorf(usage+"; a duration is a microsecond or more",
				name, fmt.Sprintf("%q", value))
		}
		return engine.Length{Count: nanoseconds}, nil
	}
	count, err := setting.ParseNumber(name, value)
	if err != nil || count < 1 || count > 2e9 || count != float64(int64(count)) {
		return engine.Length{}, fault.Setting.Errorf(usage, name, fmt.Sprint(value))
	}
	return engine.Length{Count: int64(count), InEvents: 1}, nil
}

// LengthInWords is for messages.
func LengthInWords(l engine.Length) string {
	if l.InEvents != 0 {
		return fmt.Sprint(l.Count, " events")
	}
	return time.Duration(l.Count).String()
}

// Agent is a checked call of one row, whose policy is an agent.
type Agent struct{ c *call }

// PrepareAgent checks all that Run would, for package env. The caller closes the agent.
func (r Runner) PrepareAgent(ctx context.Context, data *market.Dataset, o Options) (*Agent, error) {
	instruments, err := withShared([]Instrument{{Data: data}}, o)
	if err != nil {
		return nil, err
	}
	c, err := newPolicyCall(ctx, instruments, o)
	if err != nil {
		return nil, err
	}
	c.isStepped = true
	if err := r.readInputs(ctx, c, instruments); err != nil {
		c.release()
		return nil, err
	}
	c.checks().WarnOfUnused(ctx)
	return &Agent{c}, nil
}

// Job lasts until Close.
func (a *Agent) Job() *engine.Job { return &a.c.job }

// Settings returns those of the call as a whole.
func (a *Agent) Settings() setting.Values { return a.c.space.Base() }

// Explain says why an environment failed.
func (a *Agent) Explain(f *engine.Failure) error {
	return fault.Setting.Errorf("environment %d: %s", f.Environment, a.c.failure(&engine.Trace{Fault: f.Fault}))
}

// Close lets go of the data and the alphas.
func (a *Agent) Close() { a.c.release() }

// checkOneRow refuses what would make several backtests of a call that is stepped.
func (c *call) checkOneRow(what string) error {
	if c.names != nil {
		return fault.Setting.Errorf("%s takes one dataset, and not a dict of them", what)
	} else if c.job.Rows > 1 || len(c.space.Dimensions()) > 0 {
		return fault.Setting.Errorf("%s has one value of each setting, so it takes no grid and no n_parallel", what)
	}
	return nil
}

// checkAgent refuses an agent that nothing would step, and a call that steps anything else.
func (c *call) checkAgent() error {
	if !c.isStepped {
		return c.policies.checkNoAgent()
	} else if err := c.checkOneRow("an agent"); err != nil {
		return err
	} else if s := c.policies.trees[0].Strategy(); s == nil || s.Actions == nil {
		return fault.Setting.Errorf("only an fxt.Agent can be stepped, and %.100s is none", c.policies.text(0))
	} else if !c.values(0).FlattenAtClose {
		return fault.Setting.Errorf("an episode always ends flat, so flatten_at_close cannot be false")
	}
	return nil
}

func (p *policies) checkNoAgent() error {
	for _, s := range p.strategies() {
		if s.Actions != nil {
			return fault.Setting.Errorf("%.60s is an agent, and needs actions; step it in an fxt.VectorEnv, "+
				"or backtest it with env.evaluate(act, data)", s.Name)
		}
	}
	return nil
}

// addFeatures gives an agent's job a column for each built-in feature that it reads, and returns how many.
func (c *call) addFeatures(ctx context.Context) (_ int, err error) {
	policy := &c.job.Policies[0]
	first, read := policy.Agent.FirstFeature, map[int][]float64{}
	columns := make([]uint16, first+feature.Count)
	for k := range first {
		columns[k] = uint16(k)
	}
	features := slices.DeleteFunc(slices.Clone(policy.Variables), func(v program.Variable) bool {
		return v.Kind != program.VarColumn || int(v.Index) < first
	})
	if len(features) == 0 {
		return 0, nil
	} else if c.features, err = tensor.New(tensor.Float64, len(features), c.job.Events()); err != nil {
		return 0, err
	}
	for k, v := range features {
		values := tensor.Items[float64](c.features)[k*c.job.Events():][:c.job.Events()]
		read[int(v.Index)-first], columns[v.Index] = values, uint16(len(c.job.Columns))
		c.job.Columns = append(c.job.Columns, values)
	}
	for k := range c.job.Policies {
		c.job.Policies[k].Columns = columns
	}
	return len(read), feature.WriteColumns(ctx, c.job.Data, read)
}

// mostActions bounds the numbers that a backtest of an agent keeps.
const mostActions = 1 << 28

// setSteps has an agent's job ask its host for actions.
func (c *call) setSteps(ctx context.Context, s *Steps) error {
	schedule, err := ParseSchedule(s.Step, s.Episode)
	if err != nil {
		return err
	} else if s.Host == 0 {
		return fault.Setting.Errorf("steps needs a host, to choose the actions")
	}
	step, length, local := schedule.Step, int64(c.job.Events()), c.job.Local()
	if step.InEvents == 0 {
		length = 0
		for _, day := range c.job.Plan.Days {
			length += local[day.End-1] - local[day.Begin]
		}
	}
	if steps := length / step.Count; steps > int64(mostActions/c.job.Policies[0].Agent.Actions) {
		return fault.Setting.Errorf("the data has %d steps of %s, and a backtest keeps at most %d numbers of actions; "+
			"evaluate on fewer days", steps, LengthInWords(step), mostActions)
	}
	c.job.Steps = &engine.Steps{Schedule: schedule, Host: s.Host}
	if s.Trained != nil {
		c.agentFlaws = s.Trained.Flaws("agent", c.job.Data)
	}
	for _, flaw := range c.agentFlaws { // there is one at most
		progress.Warnf(ctx, "%s", flaw)
	}
	return nil
}
