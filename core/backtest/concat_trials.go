package backtest

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"fxt/core/market/tape"
	"fxt/core/policy/program"
)

// distinctTrials returns the rows of the members, but for those that repeat a trial of an earlier member.
func distinctTrials(ctx context.Context, members []*Result) (origins []origin, _ error) {
	// Only rows that came out alike can be the same trial, so few need a closer look.
	const several = -1
	holder, outcomes := map[xxh3.Uint128]int{}, make([][]xxh3.Uint128, len(members))
	for k, member := range members {
		for row := range member.rows {
			hash := xxh3.Hash128(tape.BytesOf(member.periodsOf(row)))
			if other, known := holder[hash]; !known {
				holder[hash] = k
			} else if other != k {
				holder[hash] = several
			}
			outcomes[k] = append(outcomes[k], hash)
		}
	}
	firstIn, inputs := map[[2]xxh3.Uint128]int{}, inputHashes{}
	for k, member := range members {
		for row, outcome := range outcomes[k] {
			if holder[outcome] == several {
				trial, err := member.trialHash(ctx, row, inputs)
				if err != nil {
					return nil, err
				}
				if first, known := firstIn[[2]xxh3.Uint128{outcome, trial}]; known && first < k {
					continue
				}
				firstIn[[2]xxh3.Uint128{outcome, trial}] = k
			}
			origins = append(origins, origin{k, row})
		}
	}
	return origins, nil
}

// trialHash covers a row's policy, the settings that act on its trading, and the alphas and columns that it reads.
func (r *Result) trialHash(ctx context.Context, row int, inputs inputHashes) (none xxh3.Uint128, _ error) {
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	hash := xxh3.New()
	for _, piece := range r.pieces() {
		settings, err := piece.readSettings(row)
		if err != nil {
			return none, err
		}
		delete(settings, daysPerYearSetting)
		if piece.isScripted() || !piece.programOf(row).Learns() {
			delete(settings, tripsPerYearSetting)
		}
		_, _ = fmt.Fprint(hash, settings, piece.outcomes[row].Orders) // maps print in the order of their keys
		if steps := piece.job.Steps; steps != nil {                   // an agent's weights are its host's
			_, _ = fmt.Fprint(hash, piece.outcomes[row].FillDigest, steps.Schedule)
		}
		for _, name := range piece.namesThatRan() {
			read, err := inputs.readBy(ctx, piece, piece.each()[piece.placeOf(name)], row)
			if err != nil {
				return none, err
			}
			_, _ = fmt.Fprint(hash, read)
		}
	}
	return hash.Sum128(), nil
}

// inputHashes keeps the hash of each instrument's alphas, and of each of its columns.
type inputHashes map[inputOf]uint64

type inputOf struct {
	part *call
	// column is -1 for the alphas.
	column int
}

// readBy returns the hashes of what a row's policy reads of an instrument's.
func (h inputHashes) readBy(ctx context.Context, c *Result, part *call, row int) (hashes []uint64, _ error) {
	if c.isScripted() {
		return nil, nil
	}
	policy := part.programOf(row) // as it was before a joint job merged the inputs
	for _, v := range policy.Variables {
		input := inputOf{part, -1}
		if program.InputBit(v) == 0 || c.isJoint() && c.parts[v.Instrument] != part {
			continue
		} else if v.Kind == program.VarColumn {
			input.column = int(policy.Series(v).Index)
		}
		if _, known := h[input]; !known {
			var err error
			if h[input], err = input.hash(ctx); err != nil {
				return nil, err
			}
		}
		hashes = append(hashes, h[input])
	}
	return hashes, nil
}

func (in inputOf) hash(ctx context.Context) (uint64, error) {
	job := &in.part.job
	switch {
	case in.column >= 0:
		return xxh3.Hash(tape.BytesOf(job.Columns[in.column])), nil
	case job.Alphas.Imbalance:
		return 0, nil
	case job.Alphas.Model != "":
		return xxh3.HashString(job.Alphas.Model), nil
	}
	if err := job.Alphas.Fetch(ctx); err != nil {
		return 0, err
	}
	return xxh3.Hash(tape.BytesOf(job.Alphas.Host())), nil
}
