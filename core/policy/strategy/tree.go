// Package strategy compiles a Python class to a program. It takes the small syntax tree that package fxt makes of the
// class, and runs its methods on symbols: both sides of each branch, and each loop for as long as it can last.
package strategy

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// syntax is a node of the tree. In JSON it is [kind, line, atom, children...]. The atom is null, text or a number.
type syntax struct {
	kind string
	// line is a place in Strategy.Lines, or -1 in fxt's own code, whose mistakes are its caller's.
	line     int
	text     string
	number   float64
	children []*syntax
	// members are a class's children, by their names.
	members map[string]*syntax
}

const many = 1 << 30

// arities has the least and the most children of each kind. docs/architecture.md describes the tree.
var arities = map[string][2]int{
	"number": {0, 0}, "none": {0, 0}, "text": {0, 0}, "local": {0, 0}, "global": {0, 0}, "builtin": {0, 0},
	"refused": {0, 0}, "attribute": {1, 1}, "index": {2, 2}, "slice": {3, 3}, "list": {0, many}, "tuple": {0, many},
	"comprehension": {3, 3}, "unary": {1, 1}, "binary": {2, 2}, "and": {2, 2}, "or": {2, 2}, "compare": {2, many},
	"choose": {3, 3}, "call": {1, many}, "named": {1, 1}, "bound": {2, 2}, "generator": {4, 4},

	"block": {0, many}, "assign": {2, many}, "update": {2, 2}, "if": {3, 3}, "for": {4, 4}, "break": {0, 0},
	"continue": {0, 0}, "return": {1, 1},

	"constants": {0, many}, "function": {1, many}, "class": {0, many}, "static": {1, 1}, "property": {1, 1},
}

var binaryOperators = []string{"+", "-", "*", "/", "//", "%", "**"}

// atoms has all that the text may be, for the kinds that limit it. That of "compare" lists one for each operator.
var atoms = map[string][]string{
	"unary": {"-", "+", "not"}, "binary": binaryOperators, "update": binaryOperators,
	"compare":   {"<", "<=", ">", ">=", "==", "!=", "is", "is not", "in", "not in"},
	"constants": {aTuple, aConstantList, anArray},
}

var errDamaged = errors.New("the strategy's code is damaged; make it again from its class")

// deepest is beyond what Python parses.
const deepest = 500

// longestText keeps each use of a name cheap.
const longestText = 4096

// parse returns the definitions that "global" refers to. The first is the strategy's class.
func parse(code string, lines int) ([]*syntax, error) {
	var decoded []any
	if json.Unmarshal([]byte(code), &decoded) != nil {
		return nil, errDamaged
	}
	globals, err := parseAll(decoded, lines, 0)
	if err == nil && (len(globals) == 0 || globals[0].kind != "class") {
		err = errDamaged
	}
	return globals, err
}

func parseAll(items []any, lines, depth int) ([]*syntax, error) {
	all := make([]*syntax, len(items))
	for k, item := range items {
		if number, isNumber := item.(float64); isNumber { // the short form, for large arrays
			all[k] = &syntax{kind: "number", line: -1, number: number}
			continue
		}
		fields, _ := item.([]any)
		if len(fields) < 3 || depth > deepest {
			return nil, errDamaged
		}
		s := &syntax{}
		s.kind, _ = fields[0].(string)
		line, isLine := fields[1].(float64)
		s.line = int(line)
		s.text, _ = fields[2].(string)
		var err error
		if s.number, _ = fields[2].(float64); len(s.text) > longestText {
			return nil, fmt.Errorf("the name or text %.40q... has more than %d bytes; shorten it", s.text, longestText)
		} else if s.kind == "number" && s.text != "" {
			s.number, err = strconv.ParseFloat(s.text, 64) // inf and nan, which JSON lacks
		}
		arity, known := arities[s.kind]
		if count := len(fields) - 3; !known || !isLine || line < -1 || line >= float64(lines) || count < arity[0] ||
			count > arity[1] || err != nil {
			return nil, errDamaged
		}
		if s.children, err = parseAll(fields[3:], lines, depth+1); err != nil {
			return nil, err
		} else if !s.hasKnownAtom() {
			return nil, errDamaged
		}
		if all[k] = s; s.kind == "class" {
			s.members = membersOf(s)
		}
	}
	return all, nil
}

func (s *syntax) hasKnownAtom() bool {
	known, isLimited := atoms[s.kind]
	if s.kind != "compare" {
		return !isLimited || slices.Contains(known, s.text)
	}
	operators := strings.Split(s.text, ",")
	return len(operators) == len(s.children)-1 &&
		!slices.ContainsFunc(operators, func(operator string) bool { return !slices.Contains(known, operator) })
}

func membersOf(class *syntax) map[string]*syntax {
	members := map[string]*syntax{}
	for _, member := range class.children {
		if member.kind == "named" {
			members[member.text] = member.children[0]
		}
	}
	return members
}
