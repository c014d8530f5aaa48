package strategy

import "fxt/core/policy/program"

// View returns a program that only shows all of m, as a session does.
func View(scope Scope) (*Compiled, error) {
	s := &Strategy{Version: Version, Name: "Session", Source: Source{Code: `[["class",-1,""]]`}, onlyShows: true}
	return new(Cache).Compile(s, scope)
}

// showOnly has the past as of so many seconds ago as program.AnswerArgument says.
func (c *compiler) showOnly() *program.Strategy {
	c.begin(onEvent)
	s := c.showing(map[string]asks{onEvent: c.now.asks})
	s.OnlyShows = true
	return s
}
