package feed

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"fxt/core/fault"
	"fxt/core/internal/slab"
	"fxt/core/market"
)

// manyJob loads several instruments in as few passes over a source as it can.
type manyJob struct {
	ctx     context.Context
	request request
	// files has one empty entry for a table.
	files         []fileEntry
	definitions   definitionFiles
	givenStatuses []string
	tickers       tickers
	// read makes one pass, over the files with these numbers.
	read func(r *reading, order []int) error
	// scratch, unless nil, is where so many more loaders keep their events.
	scratch *slab.Folder
	spills  int

	members []*member
	// takesAll says that nobody named the members, so that one may be left out.
	takesAll bool
}

// member is one instrument of a manyJob.
type member struct {
	name    string
	request request
	// loader is set during a pass that the member has seen from its start.
	loader *loader
	// talliers are by file, once the name has turned out to be a root.
	talliers map[int]*tallier
	// order is that in which Load would read the files, if the member has rolls.
	order []int
	// stoppedAt is set once it has max_events.
	stoppedAt *census

	data *market.Dataset
	err  error
}

func (m *member) isPending() bool { return m.data == nil && m.err == nil }

func (m *member) blame(err error) error { return fmt.Errorf("cannot load %q: %w", m.name, err) }

func (j *manyJob) add(name string) *member {
	m := &member{name: name, request: j.request}
	m.request.instrument = name
	j.members = append(j.members, m)
	return m
}

func (j *manyJob) load(instruments []string) (*Collection, error) {
	defer j.discard()
	j.takesAll = instruments == nil
	for _, name := range instruments {
		j.add(name)
	}
	for passes := []*pass{{order: j.firstOrder(), members: j.members}}; len(passes) > 0; passes = j.plan() {
		for _, p := range passes {
			if err := j.run(p); err != nil {
				return nil, err
			}
		}
	}
	c := &Collection{Names: []string{}, LeftOut: []LeftOut{}}
	for _, m := range j.members {
		if m.err != nil {
			c.LeftOut = append(c.LeftOut, LeftOut{m.name, m.err.Error()})
		} else {
			c.Names, c.Datasets, m.data = append(c.Names, m.name), append(c.Datasets, m.data), nil
		}
	}
	return c, nil
}

func (j *manyJob) discard() {
	for _, m := range j.members {
		if m.loader != nil {
			m.loader.discard()
		}
		if m.data != nil {
			m.data.Close()
		}
	}
}

// forgives reports whether an error only leaves its instrument out.
func (j *manyJob) forgives(err error) bool {
	return j.takesAll && fault.KindOf(err) == fault.Data && j.ctx.Err() == nil
}

// pass is the members that one reading of the files serves. Without any, it finds them.
type pass struct {
	order   []int
	members []*member
}

func (j *manyJob) run(p *pass) error {
	if j.scratch != nil {
		j.spills = mostSpills()
	}
	f := newFan(j, p)
	if err := cmp.Or(j.read(f.reading(), p.order), context.Cause(j.ctx), f.failure()); err != nil {
		return err
	}
	if f.discovered != nil {
		j.nameMembers(f.discovered)
		p.members = j.members
	}
	for _, m := range p.members {
		switch {
		case m.loader == nil:
		case m.loader.chooser.foundRoot():
			j.planRolls(m)
		default:
			if m.data, m.err = f.finish(m); m.err != nil && !j.forgives(m.err) {
				return cmp.Or(context.Cause(j.ctx), m.blame(m.err))
			}
			m.loader.discard()
		}
		m.loader = nil
	}
	return nil
}

// nameMembers sorts them, and names them as the report's books are.
func (j *manyJob) nameMembers(books map[bookName]*member) {
	withVenue := onSeveralVenues(books)
	for i, name := range slices.SortedFunc(maps.Keys(books), func(a, b bookName) int {
		return cmp.Or(cmp.Compare(a.symbol, b.symbol), cmp.Compare(a.venue, b.venue))
	}) {
		j.members[i] = books[name]
		j.members[i].name = name.label(withVenue)
	}
}

func (j *manyJob) firstOrder() []int { return orderBy(j.files, func(int) int64 { return 0 }) }

func (j *manyJob) planRolls(m *member) {
	var tallies []tally
	for _, file := range slices.Sorted(maps.Keys(m.talliers)) {
		tallies = append(tallies, m.talliers[file].tally)
	}
	if m.request.rolls, m.request.tallied = planRolls(tallies), true; m.request.rolls != nil {
		m.order = orderBy(j.files, m.firstKept)
	}
}

// firstKept returns the time of a file's first record that the member's rolls keep, or 0.
func (m *member) firstKept(file int) int64 {
	if t := m.talliers[file]; t != nil && m.request.rolls != nil {
		return m.request.rolls.firstKept(t.tally)
	}
	return 0
}

// plan returns the passes that the pending members need. Each root has its own
// order of files, but can share a pass that has the files of its contracts in that order.
func (j *manyJob) plan() []*pass {
	pending := slices.DeleteFunc(slices.Clone(j.members), func(m *member) bool { return !m.isPending() })
	first := j.firstOrder()
	passes := []*pass{{order: orderBy(j.files, func(file int) (start int64) {
		for _, m := range pending {
			start = max(start, m.firstKept(file))
		}
		return start
	})}}
	for _, m := range pending {
		order, matters := m.order, func(file int) bool { return m.talliers[file] != nil || j.request.maxEvents != 0 }
		if order == nil {
			order, matters = first, func(int) bool { return true }
		}
		own := func(order []int) []int {
			return slices.DeleteFunc(slices.Clone(order), func(file int) bool { return !matters(file) })
		}
		at := slices.IndexFunc(passes, func(p *pass) bool { return slices.Equal(own(p.order), own(order)) })
		if at < 0 {
			at, passes = len(passes), append(passes, &pass{order: order})
		}
		passes[at].members = append(passes[at].members, m)
	}
	return slices.DeleteFunc(passes, func(p *pass) bool { return len(p.members) == 0 })
}
