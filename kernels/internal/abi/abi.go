// Package abi is the one source of the structs and constants that Go shares with the kernels. Its test writes them to
// the headers named *_abi.h, and fails if one is stale.
package abi

import (
	"fxt/core/market/tape"
	"fxt/core/sim/engine"
)

// Address is a place in a device's memory.
type Address = uint64

// WarpLanes is the number of threads in a warp.
const WarpLanes = 32

// tapeFamily is the one that every other uses.
const tapeFamily = "include/tape"

func imbalanceLevels() (bits int) {
	for _, depth := range engine.ImbalanceLevels {
		bits |= 1 << depth
	}
	return bits
}

var _ = declare(Family{
	Name: tapeFamily,
	Constants: map[string]any{
		"MaxDepth": tape.MaxDepth, "Bid": tape.Bid, "Ask": tape.Ask, "Unknown": tape.Unknown,
		"Joined": tape.Joined, "Left": tape.Left, "Filled": tape.Filled,
		"ImbalanceLevels": imbalanceLevels(),
	},
	Structs: []any{tape.Level{}, tape.Touch{}, tape.Record{}, tape.OrderMove{}},
})
