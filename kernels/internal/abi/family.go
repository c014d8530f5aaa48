package abi

import (
	"cmp"
	"fmt"
)

// Family is a group of kernels, with the structs and constants that they share with Go. For one named folder/x,
// `make kernels` writes those to folder/x_abi.h, which folder/x.h includes.
type Family struct {
	Name string
	// Uses names the families whose structs and constants it needs.
	Uses []string
	// Constants are integers or floats. Each name gets a k before it.
	Constants map[string]any
	// Enumerations names Go files, from the module's folder, whose blocks of constants that count from iota it needs.
	Enumerations []string
	// Structs hold numbers, arrays, earlier structs, and addresses whose tag c gives their type.
	Structs []any
	Kernels []*Kernel
}

// Kernel is a function of its source, in one of two forms:
//
//	FXT_FN void name(const Argument&);          // each thread works alone
//	FXT_FN void name(const Argument&, Shared&); // a block's threads cooperate
//
// Shared is any struct of at most 48 KB, and is the block's shared memory. Only
// the second form may use barriers and shuffles. See include/portable.h.
type Kernel struct {
	Name string
	// Source is C++ that defines it. By default it includes the family's header.
	Source string
	// Threads make a block, in whole warps.
	Threads int
	// BlocksPerUnit is how many blocks must fit a multiprocessor, which caps their registers. 0 is 1.
	BlocksPerUnit int
	// HopperBytes, unless 0, is the room for a larger Shared. Such a kernel is built for sm_90a, which has instructions
	// of its own and runs only at compute capability 9.0.
	HopperBytes int
}

// Entry is the name of the kernel's entry point.
func (k *Kernel) Entry() string { return "fxt_" + k.Name }

// Text returns all that is compiled.
func (k *Kernel) Text() string {
	const entry = `
#define KERNEL %s
#define ENTRY %s
#define THREADS %d
#define BLOCKS %d
#define HOPPER_BYTES %d
#include "include/entry.h"
`
	return k.Source + fmt.Sprintf(entry, k.Name, k.Entry(), k.Threads, max(1, k.BlocksPerUnit), k.HopperBytes)
}

// BlocksFor returns the blocks that give each item a thread.
func (k *Kernel) BlocksFor(items int) int { return (items + k.Threads - 1) / k.Threads }

// Families lists them all.
var Families []Family

// declare adds a family. Call it as `var _ = declare(Family{…})`.
func declare(family Family) bool {
	for _, kernel := range family.Kernels {
		kernel.Source = cmp.Or(kernel.Source, fmt.Sprintf("#include \"%s.h\"", family.Name))
	}
	Families = append(Families, family)
	return true
}
