package sim

import (
	"math"
	"slices"

	"fxt/core/policy/program"
)

// shareCommonValues leaves to the windows what a search would work out alike in every row, if they all have one policy.
func (b *batch) shareCommonValues(l *layout) {
	for k := range b.rows {
		if b.rows[k].Policy != b.rows[0].Policy {
			return
		}
	}
	l.Functions.ShareCommonValues(func(v program.Variable) bool {
		for at := int(v.Index); v.Kind == program.VarParam && at < len(b.rows)*b.job.Params; at += b.job.Params {
			if math.Float64bits(b.params[at]) != math.Float64bits(b.params[v.Index]) {
				return false
			}
		}
		return v.Kind <= program.VarLotSize
	})
	common := l.Functions.Common()
	b.commonValues, l.followedPlanes = len(common), slices.Concat(l.ofPlanes, common)
}

// loadCommonValues follows the loading of the series.
func (r *reading) loadCommonValues(w *window) {
	if s := r.anyRow; s != nil {
		w.frame = append(w.frame[:0], s.frame...)
		s.Functions.WriteCommon(w.frame, w.planes, s.starts, w.end-w.first)
	}
}
