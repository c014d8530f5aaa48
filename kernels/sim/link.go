package sim

import (
	"math"
	"math/bits"
	"runtime"
	"slices"

	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/kernels/internal/abi"
)

// linked is a job, with its policies in the forms that the kernels read.
type linked struct {
	*engine.Job
	// loggedPerRow is the launcher's.
	loggedPerRow int
	// builds has the build that runs each program, but for the options of its rows. A script's is at nil.
	builds    map[*program.Program]*build
	policies  []abi.Policy
	constants []float64
	// columnPlaces starts with the job's own numbering, for the policies that have no other.
	columnPlaces []uint16
	steps        []abi.Step
	// series are those whose bounds a search reads.
	series      []program.Variable
	firstSeries [len(abi.Launch{}.FirstSeries)]int32
	// totals marks those of each instrument that are read.
	totals [program.MaxInstruments][program.Totals]bool
	// requestNodes has the node of each request's order, among so many for each row.
	requestNodes []int32
	nodeCount    int
	// kernels has those that have been written.
	kernels map[kernelKey]*abi.Kernel
}

// kernelKey tells a job's builds apart.
type kernelKey struct {
	program  *program.Program
	searches bool
	options  options
}

func (l *linked) kernelOf(b *build) *abi.Kernel {
	key := kernelKey{b.program, b.searches, b.options}
	if l.kernels[key] == nil {
		l.kernels[key] = b.kernel()
	}
	return l.kernels[key]
}

func (e *Launcher) link(job *engine.Job) *linked {
	l := &linked{
		Job: job, loggedPerRow: e.LoggedPerRow,
		builds: map[*program.Program]*build{}, kernels: map[kernelKey]*abi.Kernel{},
	}
	var programs []*program.Program
	holds := slices.ContainsFunc(job.SampleRows(), func(row engine.Row) bool { return row.FlattenAtClose == 0 })
	for _, policy := range job.Policies {
		if p := policy.Program; l.builds[p] == nil {
			programs, l.builds[p] = append(programs, p), e.buildFor(job, p, holds)
		}
	}
	var starts map[*program.Program][program.FnFollow + 1]int32
	if len(programs) == 0 {
		l.builds[nil] = &build{
			script: true, takes: true, logs: job.LogsAccounts, instruments: []needs{{takes: true, inverse: true}},
			options: options{jitters: true, proportional: true, fifo: true},
		}
		l.requestNodes, l.nodeCount = assignNodes(job.Script)
	}
	isStrategy := func(p *program.Program) bool { return p.Declares }
	if trees := slices.DeleteFunc(programs, isStrategy); len(trees) > e.MostBuilds {
		starts = l.interpret(trees)
	}
	l.allowSeries()
	for column := range job.Columns {
		l.columnPlaces = append(l.columnPlaces, uint16(column))
	}
	var counts [len(l.firstSeries)]int
	for _, policy := range job.Policies {
		p := abi.Policy{Inputs: policy.Inputs(), Constants: int32(len(l.constants)), Starts: starts[policy.Program]}
		for k, horizon := range policy.Horizons {
			p.Horizons[k] = uint32(horizon)
		}
		if policy.Columns != nil {
			p.Columns, l.columnPlaces = int32(len(l.columnPlaces)), append(l.columnPlaces, policy.Columns...)
		}
		l.policies, l.constants = append(l.policies, p), append(l.constants, policy.Constants...)
		b := l.builds[policy.Program]
		for _, v := range policy.Variables {
			if slices.Contains(ofHorizons, v.Kind) && uint16(policy.Horizons[v.Index]) != v.Index {
				b.renumbers = true
			}
			if v.OfMarket() && v.Kind != program.VarClock && b.runs(program.FnMayAct) {
				counts[v.Kind-program.VarBid] = max(counts[v.Kind-program.VarBid], int(policy.Series(v).Index)+1)
			}
		}
	}
	for total := range program.Totals {
		// The bounds of a kind are found from its first series on.
		l.totals[0][total] = total < counts[program.VarTotal-program.VarBid]
		for k := range job.Parts() {
			for p := range l.builds {
				l.totals[k][total] = l.totals[k][total] || p != nil && p.ReadsTotal(total) && p.Of(k).ReadsTotal(total)
			}
		}
	}
	for kind, count := range counts {
		l.firstSeries[kind] = int32(len(l.series))
		for index := range count {
			l.series = append(l.series, program.Variable{Kind: program.VarBid + program.Kind(kind), Index: uint16(index)})
		}
	}
	return l
}

var ofHorizons = []program.Kind{program.VarAlpha, program.VarVote, program.VarScale, program.VarWeight}

// A longer program takes so long that the rest of a step is little, and a second copy would double its time to compile.
const longestFollowed = 2000

func (e *Launcher) buildFor(job *engine.Job, p *program.Program, holdsOvernight bool) *build {
	// A search reads the ledger, which would show it funding that has yet to be reported.
	seesFunding := hasFunding(job) && p.Count(program.VarAnchorGain) > 0
	searches, atOnce := p.OnlyTakes() && !seesFunding, job.Rows
	if !p.Remembers() && !holdsOvernight {
		atOnce *= len(job.Plan.Days)
	}
	crowded := atOnce >= 2*e.Units*fewWarps*abi.WarpLanes
	if searches && crowded && len(job.Policies) == 1 {
		p, searches = followIfShared(p)
	}
	// Environments are not in step with one another, which following needs.
	follows := p.Agent == nil && p.Follow != nil &&
		len(p.Follow) <= longestFollowed && (p.Count(program.VarState) > 0 || !p.ReadsOnlyTheTouch())
	b := &build{
		program: p, logs: job.LogsAccounts, takes: p.Takes() || !p.Quotes(), quotes: p.Quotes(), learns: p.Learns(),
		searches: searches, lone: searches && atOnce <= e.Units*fewWarps,
		filters: !searches && p.Filtered, onlyReadsTouch: !searches && p.Agent == nil && p.ReadsOnlyTheTouch(),
		follows: follows, onePolicy: len(job.Policies) == 1,
		crowded: crowded,
		truths:  p.Count(program.VarHeldTruth), steps: p.Agent != nil,
		held: p.Count(program.VarHeld), singles: p.Count(program.VarHeldSingle), state: p.Count(program.VarState),
	}
	b.fillsWarps = !searches && !b.steps && !b.logs && len(job.Policies) == 1 &&
		atOnce > e.Units*fewWarps*(leastInAFilledWarp-1)
	for k, part := range job.Parts() {
		own := p.Of(k)
		b.instruments = append(b.instruments, needs{
			orders: own.Orders, takes: own.Takes() || job.Joint == nil && b.takes, limits: own.Count(program.VarLimit) > 0,
			inverse: part.Plan.FaceValue != 0,
		})
		rolls := func(day engine.Day) bool { return day.Rolls != 0 }
		b.rolls = b.rolls || job.Joint != nil && slices.ContainsFunc(job.Joint.Tracks[k].Days, rolls)
	}
	return b
}

// interpret gives the programs two builds between them, and returns where their steps start. The sizes are rounded up
// so that most jobs share those builds.
func (l *linked) interpret(programs []*program.Program) map[*program.Program][program.FnFollow + 1]int32 {
	room := func(least, needed int) int { return max(least, 1<<bits.Len(uint(needed))) }
	shared := build{
		takes: true, learns: true, logs: l.LogsAccounts, renumbers: true, held: 64, truths: 32, singles: 32, registers: 64,
	}
	shared.options = options{
		schedules: true, intervals: true, strides: true, jitters: true, proportional: true, fifo: true,
	}
	taking, general := new(shared), new(shared)
	taking.searches, taking.instruments = true, []needs{{takes: true, inverse: true}}
	general.quotes, general.state = true, 4
	general.instruments = []needs{{orders: [program.Groups]int{1, 1}, takes: true, inverse: true}}
	starts := map[*program.Program][program.FnFollow + 1]int32{}
	for _, p := range programs {
		b, own := general, l.builds[p]
		if own.searches && own.held < mostHeldInASearch {
			b = taking
		} else {
			b.state = room(b.state, own.state)
		}
		b.truths, b.singles = room(b.truths, own.truths), room(b.singles, own.singles)
		b.held, b.registers, l.builds[p] = room(b.held, own.held), room(b.registers, p.Registers), b
		var at [program.FnFollow + 1]int32
		for k := range program.FnFollow {
			at[k], l.steps = int32(len(l.steps)), append(l.steps, stepsOf(p, p.Code()[k])...)
		}
		at[program.FnFollow] = int32(len(l.steps))
		starts[p] = at
	}
	return starts
}

// mostHeldInASearch keeps a warp's rows within its shared memory.
const mostHeldInASearch = 512

// buildOf returns a row's build, without the options that the row may need.
func (l *linked) buildOf(row *engine.Row) *build {
	if len(l.Policies) == 0 {
		return l.builds[nil]
	}
	return l.builds[l.Policies[row.Policy].Program]
}

// allow gives a build the options that a row needs.
func (l *linked) allow(b *build, row *engine.Row) {
	if b.program != nil {
		b.intervals = b.intervals || row.Interval > 0
		b.schedules = b.intervals || len(l.Updates.Times) > 0
		b.strides, b.jitters = b.strides || row.Stride > 1, b.jitters || row.Jitter > 0
		b.proportional = b.proportional || b.quotes && row.QueueModel == engine.Proportional
		b.fifo = b.fifo || b.quotes && row.QueueModel == engine.Fifo
		b.cuts = b.cuts || b.quotes && b.program.Declares && row.MaxLotsGiven != 0
	}
}

// assignNodes gives each order that may rest a node of its own, until it is cancelled. Other requests get node 0.
func assignNodes(script []engine.Request) (nodes []int32, count int) {
	nodes, count = make([]int32, len(script)), 1
	open, free := map[int64]int32{}, []int32{}
	for k, r := range script {
		if r.Action == engine.New && r.Market == 0 && r.TIF != engine.IOC && r.TIF != engine.FOK {
			if len(free) == 0 {
				free, count = append(free, int32(count)), count+1
			}
			open[r.Order], free = free[len(free)-1], free[:len(free)-1]
		}
		if nodes[k] = open[r.Order]; r.Action == engine.Cancel && r.Rejected == 0 && nodes[k] != 0 {
			delete(open, r.Order)
			free = append(free, nodes[k])
		}
	}
	return nodes, count
}

// likelyKernels returns each build's, with the options of a sample of the rows. Others compile when they are met.
func (l *linked) likelyKernels() (kernels []*abi.Kernel) {
	var sample []engine.Row
	for _, part := range l.Parts() {
		sample = append(sample, part.SampleRows()...)
	}
	seen := map[*build]bool{}
	for _, b := range l.builds {
		if own := *b; !seen[b] {
			isOwn := func(row engine.Row) bool { return l.buildOf(&row) == b }
			for _, row := range sample {
				if isOwn(row) || !slices.ContainsFunc(sample, isOwn) {
					l.allow(&own, &row)
				}
			}
			seen[b], kernels = true, append(kernels, l.kernelOf(&own))
		}
	}
	return kernels
}

// buildSeconds is about what NVRTC takes over the event loop, which grows faster than its number of instruments.
func buildSeconds(instruments int) float64 { return 2.25 + 0.75*float64(instruments*instruments) }

// CompileSeconds is about how long a job would wait for kernels that have yet to be compiled.
func (e *Launcher) CompileSeconds(job *engine.Job) float64 {
	unbuilt := slices.DeleteFunc(e.link(job).likelyKernels(), e.Driver.IsBuilt)
	return buildSeconds(len(job.Parts())) * math.Ceil(float64(len(unbuilt))/float64(runtime.GOMAXPROCS(0)))
}
