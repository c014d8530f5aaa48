package machine

import "fxt/core/policy/program"

// CompileFor is Compile with searches of so many lanes: 4 in AVX, or 8 in AVX-512.
var CompileFor = compile

// Stages counts those of a program's Follow.
func Stages(p *program.Program) int { return len(stageFollow(p, p.Follow).stages) }
