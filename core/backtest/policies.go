package backtest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fxt/core/backtest/input"
	"fxt/core/fault"
	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/policy"
	"fxt/core/policy/bytecode"
	"fxt/core/policy/lower"
	"fxt/core/policy/program"
	"fxt/core/policy/strategy"
	"fxt/core/progress"
	"fxt/core/setting"
)

// policies are a call's policies: one, one for each copy, or one for each
// value of the grid's policy axis.
type policies struct {
	// trees holds nil for the default policy.
	trees []*policy.Policy
	// programs holds each tree's place in call.codes.
	programs []int32
	// axis is the place of the policy axis in the grid, or -1.
	axis    int
	perCopy bool
}

func readPolicies(ctx context.Context, o Options) (*policies, error) {
	p := &policies{
		axis:    slices.IndexFunc(o.Grid.Axes, func(a setting.Axis) bool { return a.Name == setting.PolicyAxis }),
		perCopy: len(o.Policies) > 0,
	}
	values := []any{o.Policy}
	switch inGrid := p.axis >= 0; {
	case inGrid && p.perCopy, o.Policy != nil && (inGrid || p.perCopy):
		return nil, fault.Setting.Errorf("give the policy one way only: as policy, in the grid, or as one for each copy")
	case inGrid:
		values = o.Grid.Axes[p.axis].Values
	case p.perCopy:
		values = o.Policies
	}
	p.trees = make([]*policy.Policy, len(values))
	return p, p.each(ctx, func(i int) (err error) {
		p.trees[i], err = toPolicy(values[i])
		return err
	})
}

// each calls work for every policy, and says which one failed.
func (p *policies) each(ctx context.Context, work func(index int) error) error {
	return parallel.Chunks(ctx, len(p.trees), func(begin, end int) error {
		for i := begin; i < end && ctx.Err() == nil; i++ {
			switch err := work(i); {
			case err != nil && len(p.trees) > 1:
				return fmt.Errorf("policy %d of the grid (counting from 0): %w", i, err)
			case err != nil:
				return err
			}
		}
		return nil
	})
}

func toPolicy(value any) (*policy.Policy, error) {
	switch typed := value.(type) {
	case nil:
		return nil, nil
	case *policy.Policy:
		return typed, nil
	case string:
		var tree any
		if strings.HasPrefix(typed, "{") && json.Unmarshal([]byte(typed), &tree) == nil {
			value = tree
		}
	}
	return policy.FromValue(value)
}

// names returns the free names that any policy reads.
func (p *policies) names() []string {
	read := map[string]bool{}
	for _, tree := range p.trees {
		if tree != nil {
			for _, name := range tree.Names() {
				read[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(read))
}

func (p *policies) strategies() (strategies []*strategy.Strategy) {
	for _, tree := range p.trees {
		if tree.Strategy() != nil {
			strategies = append(strategies, tree.Strategy())
		}
	}
	return strategies
}

// sharedNames are the settings that no strategy reads, and whose names its parameters may therefore have.
var sharedNames = []string{"threshold", "exit_threshold"}

// claimAxes returns the grid, with the axes marked that are strategies' parameters although settings have their names.
func (p *policies) claimAxes(o Options) (setting.Grid, error) {
	grid, strategies := o.Grid, p.strategies()
	grid.Axes = slices.Clone(grid.Axes)
	for _, spec := range setting.Table() {
		at := slices.IndexFunc(strategies, func(s *strategy.Strategy) bool { _, has := s.Params[spec.Name]; return has })
		if at < 0 {
			continue
		}
		axis := slices.IndexFunc(grid.Axes, func(a setting.Axis) bool { return a.Name == spec.Name })
		switch isFree := slices.Contains(sharedNames, spec.Name) && len(strategies) == len(p.trees); {
		case isFree && o.Settings[spec.Name] != nil:
			return grid, fault.Setting.Errorf("the setting %s does not reach a strategy's parameter; write %.60s(%[1]s=...)",
				spec.Name, strategies[at].Name)
		case axis >= 0 && !isFree:
			return grid, fault.Setting.Errorf("the grid's %s could be the setting or the parameter of %.60s; "+
				"rename the parameter", spec.Name, strategies[at].Name)
		case axis >= 0:
			grid.Axes[axis].IsParam = true
		}
	}
	return grid, p.checkNoConstantIsSwept(grid, strategies)
}

func (p *policies) text(index int) string {
	if p.trees[index] == nil {
		return "default"
	}
	return p.trees[index].String()
}

// policyIndex returns the place of a row's policy in trees.
func (c *call) policyIndex(row int) int {
	if c.policies.axis >= 0 {
		return c.space.Dimensions()[c.policies.axis].Index(c.gridRow(row))
	}
	return c.gridRow(row) % len(c.policies.trees)
}

// code is a compiled policy: bytecode, or else a strategy.
type code struct {
	bytecode bytecode.Program
	strategy *strategy.Compiled
}

// compile gives the instruments that run the distinct programs, and those of the given columns that these read.
func (c *call) compile(ctx context.Context, given []string, inputs map[*call]*partInputs) error {
	p, read := c.policies, c.policies.names()
	scope := scope{policy.Scope{Horizons: c.horizons(), Params: c.space.Params()}, c.space, &strategy.Cache{}, c.names}
	for _, name := range scope.Params {
		if slices.Contains(given, name) {
			return fault.Setting.Errorf("%.60q is both a column and a parameter; rename one", name)
		}
	}
	if slices.ContainsFunc(p.strategies(), func(s *strategy.Strategy) bool { return s.Host != 0 }) {
		read = append(read, given...) // there is no telling which
	}
	// The columns that are read come first, so that the job can leave out the rest.
	var unread []string
	for _, name := range given {
		if slices.Contains(read, name) {
			scope.Columns = append(scope.Columns, name)
		} else {
			unread = append(unread, name)
		}
	}
	if slices.Contains(read, input.Regime) && !slices.Contains(scope.Columns, input.Regime) {
		scope.Columns = append(scope.Columns, input.Regime)
	}
	needed := len(scope.Columns)
	scope.Columns = append(scope.Columns, unread...)

	compiled, err := c.compileNamed(ctx, scope)
	if err != nil {
		return err
	}
	c.codes, p.programs = distinct(compiled)
	err = c.eachPart(ctx, func(ctx context.Context, k int, part *call) (err error) {
		part.policies, part.codes, part.named, part.place = p, c.codes, c.named, k
		inputs[part].timedColumns, err = part.readColumns(ctx, inputs[part].Columns, scope.Columns, needed)
		c.columnsRead, c.columnAxes = part.columnsRead, part.columnAxes
		return err
	})
	if err != nil {
		return err
	}
	c.lower(&lower.Cache{}, c.space.Taken("execution")...)
	for _, part := range c.parts {
		part.job.Policies, part.executions = c.job.Policies, c.executions
	}
	for _, name := range slices.Concat(unread, scope.Params) {
		if !slices.Contains(read, name) {
			progress.Warnf(ctx, "no policy reads %.60q, so it has no effect", name)
		}
	}
	p.warnOfUnreadParams(ctx, c.space, compiled)
	return nil
}

// compileNamed compiles each policy, and keeps only the instruments that they name, if they name any.
func (c *call) compileNamed(ctx context.Context, s scope) ([]code, error) {
	compiled := make([]code, len(c.policies.trees))
	err := c.policies.each(ctx, func(i int) (err error) {
		compiled[i], err = compileTree(c.policies.trees[i], s)
		return err
	})
	if err == nil {
		err = c.keepNamed(compiled)
	}
	if err == nil && c.horizons() < s.Horizons { // the most were those of an instrument that is ignored
		s.Horizons = c.horizons()
		return c.compileNamed(ctx, s)
	}
	return compiled, err
}

// lower gives the job a policy for each of the call's codes, under each of some values of execution, with each set of
// columns.
func (c *call) lower(shapes *lower.Cache, executions ...any) {
	c.executions = slices.DeleteFunc([]any{"market", passive}, func(e any) bool { return !slices.Contains(executions, e) })
	sets := c.columnSets()
	c.job.Policies = make([]program.Policy, len(c.codes)*len(c.executions)*sets)
	parallel.Spans(len(c.job.Policies), 64, func(begin, end int) {
		for k := begin; k < end; k++ {
			if own := c.codes[k/sets/len(c.executions)]; own.strategy != nil {
				c.job.Policies[k] = own.strategy.Policy
			} else {
				c.job.Policies[k] = shapes.Policy(own.bytecode, c.executions[k/sets%len(c.executions)] == passive)
			}
			c.job.Policies[k].Columns = c.columnsOfSet(k % sets)
		}
	})
}

// policyOf returns the place in Job.Policies of one of the call's codes, with its first set of columns.
func (c *call) policyOf(code int32, execution string) int32 {
	if len(c.executions) == 2 && execution == passive {
		return (2*code + 1) * int32(c.columnSets())
	}
	return code * int32(len(c.executions)*c.columnSets())
}

// scope is what policies may read, with the rows that give their parameters.
type scope struct {
	policy.Scope
	space       *setting.Space
	strategies  *strategy.Cache
	instruments []string
}

func compileTree(tree *policy.Policy, s scope) (compiled code, err error) {
	switch {
	case tree.Strategy() != nil:
		compiled.strategy, err = s.strategies.Compile(tree.Strategy(), strategy.Scope{
			Horizons: s.Horizons, Columns: s.Columns, Params: s.Params, Values: s.space.ParamValues, Instruments: s.instruments,
		})
		if err != nil {
			err = fault.Setting.Errorf("%w", err)
		}
	case tree != nil:
		compiled.bytecode, err = tree.Compile(s.Scope)
	case s.Horizons == 0:
		err = fault.Setting.Errorf("the default policy needs alphas; pass some, or a policy that reads none")
	default:
		compiled.bytecode = bytecode.Default(s.Horizons)
	}
	return compiled, err
}

// distinct returns the codes without repeats of bytecode, and each one's place among those.
func distinct(codes []code) (unique []code, places []int32) {
	seen := make(map[string]int32, len(codes))
	unique, places = make([]code, 0, len(codes)), make([]int32, 0, len(codes))
	for _, one := range codes {
		key := string(tape.BytesOf(one.bytecode))
		place, ok := seen[key]
		if !ok || one.strategy != nil {
			place = int32(len(unique))
			seen[key], unique = place, append(unique, one)
		}
		places = append(places, place)
	}
	return unique, places
}
