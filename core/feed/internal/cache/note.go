package cache

import (
	"encoding/json"
	"io"

	"fxt/core/atomicfile"
)

// note is a small value that is kept beside an entry's place, and stored as a manifest is.
type note struct {
	Stamp string `json:"stamp"`
	Value any    `json:"value"`
}

func (e Entry) notePath() string { return e.Path() + ".note" }

// WriteNote keeps a value, which must marshal as JSON, for as long as the sources have this stamp.
func (e Entry) WriteNote(stamp string, value any) error {
	body, err := json.Marshal(note{stamp, value})
	if err != nil {
		return err
	}
	err = atomicfile.Write(e.notePath(), func(w io.Writer) error {
		_, err := w.Write(signed(body))
		return err
	})
	if err != nil {
		return e.unwritable(err)
	}
	return nil
}

// ReadNote reports whether there is a sound note with this stamp. Only then is the value it decodes of use.
func (e Entry) ReadNote(stamp string, value any) bool {
	body, sound := readSigned(e.notePath())
	read := note{Value: value}
	return sound && json.Unmarshal(body, &read) == nil && read.Stamp == stamp
}
