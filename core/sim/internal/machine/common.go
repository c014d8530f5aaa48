package machine

import (
	"math"
	"slices"

	"fxt/core/policy/program"
)

// mostCommon keeps a window's planes in a core's cache.
const mostCommon = 8

// ShareCommonValues takes out of Follow, or else Acts, the values that read only the market and settings that all rows
// share, such as the mid in points. They become further variables, each with a plane. It comes before Compile.
func (f *Functions) ShareCommonValues(isSameInAllRows func(setting program.Variable) bool) {
	p := *f[0].program
	search := &p.Follow
	if p.Follow == nil {
		search = &p.Acts
	}
	var same []int
	isOwn := func(in program.Instruction) bool {
		if in.Op != program.OpLoad {
			return false
		}
		v := p.Variables[in.A]
		return !v.OfMarket() && !slices.Contains(same, int(in.A)) && (v.Kind >= program.VarDayLength || !isSameInAllRows(v))
	}
	for at, own := range following(p.Setup, isOwn) {
		if in := p.Setup[at]; in.Op == program.OpStore && !own {
			same = append(same, int(in.B))
		}
	}
	code, own := slices.Clone(*search), following(*search, isOwn)
	ofMarket := following(code, func(in program.Instruction) bool {
		return in.Op == program.OpLoad && p.Variables[in.A].OfMarket()
	})
	isCommon := func(at int) bool { return ofMarket[at] && !own[at] && code[at].Op != program.OpLoad }
	stored := storedBy(code)
	common, writer := passOn(code, stored, isCommon, len(p.Variables), mostCommon)
	if common == nil {
		return
	}
	*search, p.Variables = storing(code, stored), slices.Clone(p.Variables)
	for k := range common { // as columns that no job has
		p.Variables = append(p.Variables, program.Variable{Kind: program.VarColumn, Index: uint16(math.MaxUint16 - k)})
	}
	*f = *Interpreted(&p)
	f[fnCommon].code, f[fnAtEvent].code = writer, withLoadsOf(f[fnAtEvent].code, writer)
}

// Common returns the variables that ShareCommonValues has added.
func (f *Functions) Common() []int { return storedBy(f[fnCommon].code) }

// WriteCommon fills their planes for so many items. It is given any row's frame, whose registers it writes.
func (f *Functions) WriteCommon(frame, planes []float64, starts []int, items int) {
	f[fnCommon].Find(frame, planes, starts, 0, items)
}
