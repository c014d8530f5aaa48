package numpyfile

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/klauspost/compress/zip"

	"fxt/core/fault"
	"fxt/core/internal/unpack"
)

const (
	arrayName    = "data.npy"
	bufferSize   = 128 << 10
	widestRecord = 4096
)

// ErrNoRecords marks a sound file that holds something else.
var ErrNoRecords = errors.New(`no NumPy array of records named "data"`)

var (
	fieldList = regexp.MustCompile(`'descr':\s*\[((?:\s*\('[^']*',\s*'[<>|=][a-zA-Z]\d{1,4}'\),?)+)\s*\]`)
	oneField  = regexp.MustCompile(`\('([^']*)',\s*'(.)(.)(\d+)'\)`)
	rowCount  = regexp.MustCompile(`'shape':\s*\(\s*(\d{1,18})\s*,\s*\)`)
)

// Field is the place of 8 bytes in a record.
type Field int

// Int reads a field of the type "i8" or "u8".
func (f Field) Int(record []byte) int64 { return int64(binary.LittleEndian.Uint64(record[f:])) }

// Float reads a field of the type "f8".
func (f Field) Float(record []byte) float64 { return math.Float64frombits(uint64(f.Int(record))) }

type field struct {
	at int
	// kind is NumPy's, such as "<i8".
	kind string
}

// Records reads an array of records, one at a time.
type Records struct {
	// Rows is how many the header promises, and Done how many were read.
	Rows, Done int64

	path   string
	in     *bufio.Reader
	fields map[string]field
	width  int
}

// IsFile reports whether a file starts as a .npy or a .npz does.
func IsFile(f *unpack.File) bool {
	return f.StartsWith(Magic) || f.StartsWith(ZipMagic) && f.Compression == ""
}

// OpenRecords reads the header of a .npy file, or of the array "data" in a .npz. The caller still owns f.
func OpenRecords(f *unpack.File) (*Records, error) {
	r := &Records{path: f.Path, in: f.Content, fields: map[string]field{}}
	if f.StartsWith(ZipMagic) {
		archive, err := zip.NewReader(f, f.Size)
		if err != nil {
			return nil, r.damaged(err)
		}
		at := slices.IndexFunc(archive.File, func(member *zip.File) bool { return member.Name == arrayName })
		if at < 0 {
			return nil, fault.Data.Errorf("%s holds %w", f.Path, ErrNoRecords)
		}
		member, err := archive.File[at].Open()
		if err != nil {
			return nil, r.damaged(err)
		}
		r.in = bufio.NewReaderSize(member, bufferSize)
	}
	header, _, err := ReadHeader(r.in)
	if err != nil {
		return nil, r.damaged(err)
	}
	return r, r.describe(header)
}

func (r *Records) describe(header string) error {
	list, rows := fieldList.FindStringSubmatch(header), rowCount.FindStringSubmatch(header)
	if list == nil || rows == nil {
		return fault.Data.Errorf("%s holds %w", r.path, ErrNoRecords)
	}
	r.Rows, _ = strconv.ParseInt(rows[1], 10, 64) // 18 digits fit
	for _, parts := range oneField.FindAllStringSubmatch(list[1], -1) {
		r.fields[parts[1]] = field{r.width, parts[2] + parts[3] + parts[4]}
		size, _ := strconv.Atoi(parts[4]) // it is a few digits
		if r.width += size; parts[3] == "U" {
			r.width += 3 * size // a letter takes four bytes
		}
	}
	if r.width == 0 || r.width > widestRecord {
		return fault.Data.Errorf("%s has records of %d bytes; they must have 1 to %d", r.path, r.width, widestRecord)
	}
	return nil
}

// Has reports whether the records have a field.
func (r *Records) Has(name string) bool { return r.fields[name].kind != "" }

// Field finds a little-endian field of one of these types, each of 8 bytes.
func (r *Records) Field(name string, kinds ...string) (Field, error) {
	found := r.fields[name]
	if !r.Has(name) {
		return 0, fault.Data.Errorf("%s has no field %q", r.path, name)
	}
	if found.kind[0] != '<' || !slices.Contains(kinds, found.kind[1:]) {
		return 0, fault.Data.Errorf("%s: the field %q is %s; it must be <%s", r.path, name, found.kind, kinds[0])
	}
	return Field(found.at), nil
}

// Next returns a record, which is good until the next call, or io.EOF after the last.
func (r *Records) Next() ([]byte, error) {
	if r.Done == r.Rows {
		// A zip checks its sum only at the end.
		if _, err := r.in.Peek(1); !errors.Is(err, io.EOF) {
			return nil, r.damaged(cmp.Or(err, errors.New("it holds more rows than its header says")))
		}
		return nil, io.EOF
	}
	record, err := r.in.Peek(r.width)
	if err != nil {
		return nil, r.damaged(fmt.Errorf("%w at row %d of %d", err, r.Done, r.Rows))
	}
	_, _ = r.in.Discard(r.width) // they are in the buffer
	r.Done++
	return record, nil
}

// damaged does not wrap the cause, which may be io.EOF.
func (r *Records) damaged(cause error) error {
	return fault.Data.Errorf("%s is truncated or corrupt (%s)", r.path, cause.Error())
}
