package machine

import "fxt/core/policy/program"

// CompileFor is Compile with searches of so many lanes: 4 in AVX, or 8 in AVX-512.
var CompileFor = compile

// Rewinds is how many events a Follow can take back.
func (f *Function) Rewinds() int { return f.follows.cases[0].rewinds }

// FollowedSeries reports whether the last search read the row's.
func (f *Follower) FollowedSeries() bool { return f.last.given != nil }

// Stages counts those of a program's Follow.
func Stages(p *program.Program) int { return len(stageFollow(p, p.Follow).stages) }
