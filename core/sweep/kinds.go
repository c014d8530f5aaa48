package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"fxt/core/fault"
)

func inTheWay(path string) error {
	return fault.Setting.Errorf("%s is in the way of the results, and fxt did not make it; move it, or choose "+
		"another folder", path)
}

// checkKinds refuses if any of the names in a folder is taken by a file of
// another kind than fxt writes under that name. No option allows replacing one.
func checkKinds(folder string, names ...string) error {
	for _, name := range names {
		path := filepath.Join(folder, name)
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case !info.Mode().IsRegular() || info.Size() > 0 && !isOwnKind(path, info.Size()) && exists(path):
			return inTheWay(path)
		}
	}
	return nil
}

func isOwnKind(path string, size int64) bool {
	content, err := os.Open(path)
	if err != nil {
		return false
	}
	defer content.Close()
	head := func(length int64) []byte {
		start, _ := io.ReadAll(io.LimitReader(content, length)) // what cannot be read is not recognised
		return start
	}
	if inputName.MatchString(filepath.Base(path)) {
		return string(head(int64(len(npyMagic)))) == npyMagic
	}
	switch filepath.Base(path) {
	case manifestFile:
		return bytes.Contains(head(size), []byte(`"fxt_version"`))
	case aggregateFile:
		names, err := columnNames(content, size)
		return err == nil && slices.Index(names, "cell") == 0 && slices.Contains(names, witness)
	case frontierFile:
		return json.NewDecoder(content).Decode(new([]string)) == nil
	case summaryFile:
		var fields map[string]json.RawMessage
		return json.NewDecoder(content).Decode(&fields) == nil && fields["format_version"] != nil && fields["cell"] != nil
	case tradesFile:
		const header = "entry_ts,exit_ts,side,peak_qty,"
		const named = "instrument,"
		return bytes.HasPrefix(bytes.TrimPrefix(head(int64(len(named+header))), []byte(named)), []byte(header))
	case curveFile: // bare numbers, known by the trades that are written before them and removed after
		trades := filepath.Join(filepath.Dir(path), tradesFile)
		return size%4 == 0 && exists(trades) && checkKinds(filepath.Dir(path), tradesFile) == nil
	case reportFile:
		return bytes.Contains(head(64<<10), []byte("Made by fxt "))
	}
	return false
}

// removeOwn deletes, in order, those of a folder's files that are of fxt's kind.
func removeOwn(folder string, names ...string) error {
	var own []string
	for _, name := range names {
		if checkKinds(folder, name) == nil {
			own = append(own, filepath.Join(folder, name))
		}
	}
	return removeFiles(own)
}
