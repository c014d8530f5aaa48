package backtest

import (
	"bytes"

	"fxt/core/backtest/input"
	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/policy"
)

// Recipe is what a result was made from. The caller closes it.
type Recipe struct {
	Trials *Trials
	// Names is nil for a dataset alone. Inputs has an item for each dataset.
	Names  []string
	Inputs []RecipeInput
	// Whole is false if the result also took orders or columns, ran Python, or joins several.
	Whole bool
}

// RecipeInput is empty for an instrument that the strategy ignored.
type RecipeInput struct {
	Data *market.Dataset
	// Imbalance marks the built-in signal. Other alphas are [events][Horizons].
	Imbalance bool
	Horizons  int
	Alphas    func() []float32
	Recorded
}

// Close lets go of the data.
func (r Recipe) Close() {
	for _, one := range r.Inputs {
		if one.Data != nil {
			one.Data.Close()
		}
	}
}

// Recipe returns what the result was made from.
func (r *Result) Recipe() (Recipe, error) {
	return whileOpen(r, func() (recipe Recipe, err error) {
		if r.members != nil {
			return recipe, errConcatenated
		} else if r.rows != r.space.Rows() {
			return recipe, errPartial
		}
		recipe = Recipe{
			Trials: newTrials(r.space, r.policies), Names: r.names, Inputs: make([]RecipeInput, max(1, len(r.names))),
			Whole: !r.isScripted() && r.folds == nil && !r.job.IsHosted(),
		}
		if r.folds != nil {
			if recipe.Trials.joined, err = r.sharedSettings(); err != nil {
				return Recipe{}, err
			}
		}
		at := 0
		for _, part := range r.each() {
			for r.names != nil && r.names[at] != part.name {
				at++
			}
			job, alphas := &part.job, part.job.Alphas
			recipe.Inputs[at] = RecipeInput{job.Data.Retain(), alphas.Imbalance, alphas.Horizons, alphas.Host, part.recorded}
			onlyRegime := len(job.Columns) == 1 && recipe.Trials.Reads(input.Regime) &&
				bytes.Equal(tape.BytesOf(job.Columns[0]), tape.BytesOf(policy.Regime(job.Data)))
			recipe.Whole = recipe.Whole && (len(job.Columns) == 0 || onlyRegime)
		}
		return recipe, nil
	})
}

var (
	errPartial      = fault.Setting.Errorf("the result holds only some rows of its grid, so it cannot be saved")
	errConcatenated = fault.Setting.Errorf("a folder holds one grid, so a concatenation cannot be saved; save each of " +
		"its results in a folder of its own, or write its summary to a file")
)
