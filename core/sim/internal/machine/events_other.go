//go:build !amd64

package machine

import "fxt/core/market/tape"

const hasVectors = false

func listBlocks([]uint16, []uint16, []tape.Record, []tape.Touch, uint8) {}
func convertBest([]float64, []tape.Touch, int)                          {}
func convertSince([]float64, []int64, int64)                            {}
