// Package policy describes trading policies, and compiles them to the bytecode
// that the engines run.
//
// A policy is a tree. Its branches combine values in lots, and its leaves are a
// horizon's intent, a number or an expression; a Quote or a Strategy stands alone. Trees come
// from the constructors here, from decoded JSON or from YAML. The constructors
// never fail: Compile and Bytecode report a tree's mistakes, each with its place.
package policy

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"sync"

	"fxt/core/policy/bytecode"
)

// Policy is an immutable tree, safe for use by several goroutines.
type Policy struct {
	root node

	// The tree compiled without a scope, which also checks it.
	once    sync.Once
	unbound bytecode.Program
	names   []string
	err     error
}

// node is one policy of a tree.
type node interface {
	// emit appends the code that leaves the node's value on the stack.
	emit(c *compiler, as role) error
	// value returns the node's JSON form, and String its Python form.
	value() any
	String() string
}

// role is what a node's parent makes of it.
type role int

const (
	asRoot   role = iota
	asChild       // of an Ensemble or a Portfolio
	asChoice      // of a RegimeSwitch, which lends it no weight of its own
)

// Scope says what a policy may read.
type Scope struct {
	// Horizons is the number of columns of alphas.
	Horizons int
	// Columns and Params name the job's columns and parameters, in order.
	// Columns must hold "regime" whenever the policy's Names do.
	Columns, Params []string
}

// Compile returns the policy's validated program: instructions, then constants.
func (p *Policy) Compile(s Scope) ([]uint64, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	// Without free names, a scope can only refuse the program that checking made.
	if p != nil && p.check() == nil && len(p.names) == 0 && p.unbound != nil && validate(p.unbound, s) == nil {
		return slices.Clone(p.unbound), nil
	}
	c := compiler{scope: s}
	return c.compile(p.tree())
}

// Bytecode returns the program as little-endian bytes. Its free names are
// unbound: each is the parameter numbered by its place in Names.
func (p *Policy) Bytecode() ([]byte, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.LittleEndian, []uint64(p.unbound))
}

// Names returns the names that columns or params must supply, in order of first
// use. "regime" is among them if the policy reads the regime.
func (p *Policy) Names() []string {
	_ = p.check() // a faulty tree has the names before its fault, and Compile reports it
	return slices.Clone(p.names)
}

// String returns the policy as it is written in Python.
func (p *Policy) String() string { return p.tree().String() }

// MarshalJSON returns the form that FromValue reads.
func (p *Policy) MarshalJSON() ([]byte, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	return json.Marshal(p.root.value())
}

func (p *Policy) check() error {
	p.once.Do(func() {
		if s := p.Strategy(); s != nil {
			p.names = append(s.ParamNames(), s.Texts()...)
			return
		}
		c := compiler{scope: Scope{Horizons: bytecode.MaxHorizons}, unbound: true}
		p.unbound, p.err = c.compile(p.tree())
		p.names = c.names
	})
	return p.err
}

func (p *Policy) tree() node {
	if p == nil || p.root == nil {
		return missing{}
	}
	return p.root
}

func trees(policies []*Policy) []node {
	nodes := make([]node, len(policies))
	for i, p := range policies {
		nodes[i] = p.tree()
	}
	return nodes
}
