package feed

import (
	"maps"
	"slices"
	"strings"

	"fxt/core/feed/internal/source"
)

// census is the part of a report that is about the whole source, and so is shared by its instruments.
type census struct {
	records int64
	books   map[bookName]*int64
	sources []endedSource
	// sourceStart counts the records of those sources.
	sourceStart int64

	// summed and ranked are worked out once. The latter is by whether labels must have a venue.
	summed *report
	ranked map[bool]map[string]any
}

type endedSource struct {
	file    int
	info    source.Info
	records int64
}

func newCensus() census {
	return census{books: map[bookName]*int64{}, ranked: map[bool]map[string]any{}}
}

func (c *census) endSource(file int, info source.Info) {
	c.sources, c.sourceStart = append(c.sources, endedSource{file, info, c.records - c.sourceStart}), c.records
}

// endedHere returns a copy in which the current source goes no further.
func (c *census) endedHere(file int, info source.Info) *census {
	ended := newCensus()
	ended.records, ended.sources, ended.sourceStart = c.records, slices.Clip(c.sources), c.sourceStart
	for name, records := range c.books {
		ended.books[name] = new(*records)
	}
	ended.endSource(file, info)
	return &ended
}

func sum(sources []endedSource) *report {
	r := newReport()
	for _, s := range sources {
		r.addSource(s.info, s.records)
	}
	return &r
}

// complete adds what a loader was not shown to its report. An order of files, if given, is that of its sources.
func (c *census) complete(r *report, order []int) {
	if c.summed == nil {
		c.summed = sum(c.sources)
	}
	all := c.summed
	if order != nil {
		places := make([]int, len(order))
		for place, file := range order {
			places[file] = place
		}
		all = sum(slices.SortedFunc(slices.Values(c.sources), func(a, b endedSource) int {
			return places[a.file] - places[b.file]
		}))
	}
	r.sources, r.dropped, r.assumed = all.sources, all.dropped, maps.Clone(all.assumed)
	r.otherRecords, r.crossedLevels = all.otherRecords, all.crossedLevels
	r.records, r.otherInstruments = c.records, r.otherInstruments+c.records-r.records
}

// reportBooks returns the report's keys about every book, for an instrument= that may call its own by other names.
func (c *census) reportBooks(instrument string, own map[*source.Book]*candidate) map[string]any {
	moved, withVenue := map[bookName]int64{}, strings.Contains(instrument, "@")
	for book, seen := range own {
		if name := ownName(book); name != seen.name {
			moved[name] -= seen.records
			moved[seen.name] += seen.records
		}
	}
	isUsual := len(moved) == 0
	if isUsual && c.ranked[withVenue] != nil {
		return c.ranked[withVenue]
	}
	for name, records := range c.books {
		if moved[name] += *records; moved[name] == 0 {
			delete(moved, name)
		}
	}
	books := reportBooks(rank(moved, withVenue))
	if isUsual {
		c.ranked[withVenue] = books
	}
	return books
}
