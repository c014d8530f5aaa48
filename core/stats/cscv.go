package stats

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"
)

// The periods are cut into blocks. A half is 8 of the 16, and there are 12,870
// halves. Each is made of some of the first eight blocks and some of the last,
// so its sums take one addition from two tables of 256.
const (
	blocks     = 16
	sideBlocks = blocks / 2
	halves     = 12870
)

// bySize lists the sets of one side's blocks that have each number of members,
// in ascending order. Complements therefore come in the reverse order.
var bySize = func() (sets [sideBlocks + 1][]uint8) {
	for set := range 1 << sideBlocks {
		size := bits.OnesCount(uint(set))
		sets[size] = append(sets[size], uint8(set))
	}
	return sets
}()

// blocksOf has a bit for each block of each half, in the order of scoreHalves.
var blocksOf = func() (masks []uint16) {
	for size, sets := range bySize {
		for _, set := range sets {
			for _, other := range bySize[sideBlocks-size] {
				masks = append(masks, uint16(set)|uint16(other)<<sideBlocks)
			}
		}
	}
	return masks
}()

func blockOf(row []float64, b int) []float64 { return row[b*len(row)/blocks : (b+1)*len(row)/blocks] }

// activeBlocks has a bit for each block in which a row has any P&L.
func activeBlocks(row []float64) (mask uint16) {
	for b := range blocks {
		if slices.ContainsFunc(blockOf(row, b), func(value float64) bool { return value != 0 }) {
			mask |= 1 << b
		}
	}
	return mask
}

type sums struct{ values, squares float64 }

// scoreHalves writes a number that rises with a row's Sharpe ratio on each half,
// and is 0 where the row made nothing. Half h is the complement of halves-1-h.
func scoreHalves(row []float64, scores *[halves]float64) {
	var sides [2][1 << sideBlocks]sums
	for b := range blocks {
		var block sums
		for _, value := range blockOf(row, b) {
			block = sums{block.values + value, block.squares + value*value}
		}
		side, bit := &sides[b/sideBlocks], 1<<(b%sideBlocks)
		for set := range bit {
			side[bit+set] = sums{side[set].values + block.values, side[set].squares + block.squares}
		}
	}
	out := scores[:]
	for size, sets := range bySize {
		others := bySize[sideBlocks-size]
		for _, set := range sets {
			first, line := sides[0][set], out[:len(others)]
			first.squares += 1e-200 // so that 0 / 0 is 0
			for i, other := range others {
				sum := first.values + sides[1][other].values
				line[i] = sum * math.Abs(sum) / (first.squares + sides[1][other].squares)
			}
			out = out[len(others):]
		}
	}
}

// crossValidate is combinatorially symmetric cross-validation (Bailey, Borwein,
// López de Prado and Zhu). On each half of the blocks it picks the row with the
// best Sharpe ratio. It returns how often that row is no better than the median
// on the other half, and how often it makes no money there.
func crossValidate(ctx context.Context, pnl Periods) (overfit, loss float64, err error) {
	picks, err := pickWinners(ctx, pnl)
	if err != nil {
		return 0, 0, err
	}
	var toBeat [halves]float64
	for h := range picks {
		toBeat[halves-1-h] = picks[h].outOfSample
	}
	// A pick's lead is the rows below it less those above it, so ties count for neither.
	var leads [halves]int32
	var merging sync.Mutex
	err = pnl.inRanges(ctx, "ranking the picks", func(begin, end int) {
		scores, lead := new([halves]float64), new([halves]int32)
		for row := begin; row < end; row++ {
			scoreHalves(pnl.row(row), scores)
			for h := range scores {
				lead[h] += count(scores[h] < toBeat[h]) - count(scores[h] > toBeat[h])
			}
		}
		merging.Lock()
		defer merging.Unlock()
		for h := range leads {
			leads[h] += lead[h]
		}
	})
	for h := range leads {
		overfit += float64(count(leads[h] <= 0))
		loss += float64(count(toBeat[h] <= 0))
	}
	return overfit / halves, loss / halves, err
}

type pick struct {
	row                   int
	inSample, outOfSample float64
}

// pickWinners returns the first of the best rows on each half. One without P&L there comes last, as in a ranking.
func pickWinners(ctx context.Context, pnl Periods) (*[halves]pick, error) {
	none := func() *[halves]pick {
		picks := new([halves]pick)
		for h := range picks {
			picks[h].inSample = math.Inf(-1)
		}
		return picks
	}
	picks := none()
	var merging sync.Mutex
	return picks, pnl.inRanges(ctx, "picking winners", func(begin, end int) {
		scores, best := new([halves]float64), none()
		for row := begin; row < end; row++ {
			scoreHalves(pnl.row(row), scores)
			active := activeBlocks(pnl.row(row))
			for h, score := range scores {
				if active&blocksOf[h] == 0 {
					score = -math.MaxFloat64
				}
				if score > best[h].inSample {
					best[h] = pick{row, score, scores[halves-1-h]}
				}
			}
		}
		merging.Lock()
		defer merging.Unlock()
		for h, p := range best {
			if p.inSample > picks[h].inSample || p.inSample == picks[h].inSample && p.row < picks[h].row {
				picks[h] = p
			}
		}
	})
}

// count compiles without a branch, which noise would mispredict.
func count(truth bool) (n int32) {
	if truth {
		n = 1
	}
	return n
}
