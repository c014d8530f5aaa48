package policy

import (
	"errors"

	"fxt/core/policy/strategy"
)

// strategyRoot is a Python class. It has no bytecode, as package strategy compiles it.
type strategyRoot struct{ *strategy.Strategy }

func (strategyRoot) emit(*compiler, role) error {
	return errors.New("a Strategy cannot be a child of another policy, and has no bytecode")
}

func (s strategyRoot) value() any { return map[string]any{"strategy": s.Strategy} }

// Strategy returns nil unless the policy is one.
func (p *Policy) Strategy() *strategy.Strategy {
	root, _ := p.tree().(strategyRoot)
	return root.Strategy
}

// Unplaced returns the policy without what says where its source lies, which changes no result.
func (p *Policy) Unplaced() *Policy {
	if p.Strategy() == nil {
		return p
	}
	return &Policy{root: strategyRoot{p.Strategy().Unplaced()}}
}
