package backtest

import (
	"fmt"
	"strings"
	"sync"
)

// remarks gathers the instruments' warnings, so that one which many give is said once. It is safe for concurrent use.
type remarks struct {
	mu       sync.Mutex
	messages []string
	givenBy  map[string][]string
}

// add needs each instrument's messages to come together.
func (r *remarks) add(instrument, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	names := r.givenBy[message]
	if r.givenBy == nil {
		r.givenBy = map[string][]string{}
	}
	if names == nil {
		r.messages = append(r.messages, message)
	}
	if names == nil || names[len(names)-1] != instrument {
		r.givenBy[message] = append(names, instrument)
	}
}

// lines returns the messages that all of so many instruments gave and, with ofSome, the others after their names.
func (r *remarks) lines(instruments int, ofSome bool) []string {
	lines := []string{}
	for _, message := range r.messages {
		if names := r.givenBy[message]; len(names) == instruments {
			lines = append(lines, message)
		} else if ofSome {
			lines = append(lines, listed(names)+": "+message)
		}
	}
	return lines
}

// listed names the first few.
func listed(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return strings.Join(names, ", ")
}
