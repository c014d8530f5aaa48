// Package tablefile reads a file that holds a table, as Arrow record batches:
// CSV (plain, gzip or zstd), Parquet, Arrow IPC or Feather, or a NumPy array.
// The format is told by the content. Errors are of kind fault.Data.
package tablefile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/fault"
	"fxt/core/internal/numpyfile"
	"fxt/core/internal/unpack"
)

// batchRows is the length of a batch, where the format leaves it open.
const batchRows = 1 << 14

// decoder is one format. Its errors do not name the file.
type decoder interface {
	// next returns the listed columns of the next batch, or io.EOF. The list is the same in each call.
	next(ctx context.Context, columns []int) ([]arrow.Array, error)
}

// Reader is an array.RecordReader with one owner, who calls Release. A batch
// is valid until the next one is read.
type Reader struct {
	// Format is "CSV", "Parquet", "Arrow" or "NumPy".
	Format string

	ctx     context.Context
	file    *unpack.File
	decoder decoder
	schema  *arrow.Schema
	// columns are the file's own places of the schema's fields. That of partitions[i] is ^i.
	columns    []int
	partitions []string
	record     arrow.Record
	// first is the table's row at which the batch starts.
	first int64
	err   error
}

// archives are named in an error, by their first bytes.
var archives = map[string]string{
	"PK\x03\x04": "a zip archive or an Excel workbook", "7z\xbc\xaf": "a 7z archive", "\xfd7zXZ": "compressed with xz",
	"BZh9": "compressed with bzip2", "\x04\x22\x4d\x18": "compressed with lz4", "\xd0\xcf\x11\xe0": "an Excel workbook",
	"FEA1": "in version 1 of Feather",
}

// Stream reads an open file, which it takes over unless it fails. Each column
// of a CSV file is text, for package column to parse. In a partitioned dataset,
// the folders above the file give further columns.
func Stream(ctx context.Context, f *unpack.File) (*Reader, error) {
	r, err := stream(ctx, f, false)
	if err == nil && r.HasHeader() {
		r.addPartitions()
	}
	return r, err
}

func stream(ctx context.Context, f *unpack.File, numbersAreData bool) (*Reader, error) {
	for magic, what := range archives {
		if f.StartsWith(magic) {
			return nil, fault.Data.Errorf("%s is %s; unpack it, or save it as CSV (plain, gzip or zstd) or Parquet",
				f.Path, what)
		}
	}
	r := &Reader{ctx: ctx, file: f, Format: FormatOf(f)}
	err := r.guard(func() (err error) {
		switch {
		case r.Format == "CSV":
			r.decoder, r.schema, err = openCSV(f, numbersAreData)
		case f.Compression != "":
			err = fmt.Errorf("it is a %s file inside %s; decompress it first", r.Format, f.Compression)
		case r.Format == "Parquet":
			r.decoder, r.schema, err = openParquet(f)
		case r.Format == "Arrow":
			r.decoder, r.schema, err = openArrow(f)
		default:
			r.decoder, r.schema, err = openNumPy(f)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i := range r.schema.NumFields() {
		r.columns = append(r.columns, i)
	}
	return r, nil
}

// FormatOf returns the Format that a file would be read as. What is no other is taken for CSV.
func FormatOf(f *unpack.File) string {
	switch {
	case f.StartsWith("PAR1"):
		return "Parquet"
	case f.StartsWith(arrowFileMagic), f.StartsWith(arrowStreamMagic):
		return "Arrow"
	case f.StartsWith(numpyfile.Magic):
		return "NumPy"
	}
	return "CSV"
}

// guard names the file in an error. Arrow's decoders meet damage with a panic as often as with one.
func (r *Reader) guard(work func() error) error {
	err := recovering(work)
	if err == nil || errors.Is(err, io.EOF) || r.ctx.Err() != nil {
		return cmp.Or(context.Cause(r.ctx), err)
	}
	return fault.Data.Errorf("%s: %w", r.file.Path, err)
}

func recovering(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(cause)
		}
	}()
	return work()
}

// damaged does not wrap its cause, which may be an io.EOF that is no proper end.
func damaged(cause any) error { return fmt.Errorf("it is truncated or corrupt (%.200v)", cause) }

// Select narrows the table to these of its columns, at least one, before the first batch is read.
func (r *Reader) Select(columns []int) {
	fields, places := make([]arrow.Field, len(columns)), make([]int, len(columns))
	for i, at := range columns {
		fields[i], places[i] = r.schema.Field(at), r.columns[at]
	}
	r.schema, r.columns = arrow.NewSchema(fields, new(r.schema.Metadata())), places
}

// ByPlace is for a table whose columns are known by their place. Before the first batch is read, it leaves out the
// partitions, and the empty columns that separators make at the end of a CSV file's lines.
func (r *Reader) ByPlace() {
	width := len(r.columns) - len(r.partitions)
	if text, ok := r.decoder.(*csvDecoder); ok {
		text.DropEmptyEnd()
		width = len(text.Names)
	}
	r.schema, r.columns = arrow.NewSchema(r.schema.Fields()[:width], nil), r.columns[:width]
}

// Next implements array.RecordReader.
func (r *Reader) Next() bool {
	if r.record != nil {
		r.first += r.record.NumRows()
		r.record = nil // its memory is the collector's
	}
	if r.err != nil {
		return false
	}
	r.err = r.guard(func() error {
		columns, err := r.nextColumns()
		if err != nil {
			return err
		}
		rows := columns[0].Len()
		if slices.ContainsFunc(columns, func(a arrow.Array) bool { return a.Len() != rows }) {
			return damaged("its columns differ in length")
		}
		r.record = array.NewRecord(r.schema, columns, int64(rows))
		return nil
	})
	return r.err == nil
}

// Path returns the file's path.
func (r *Reader) Path() string { return r.file.Path }

// Where names a row of the table, which should be in the current batch.
func (r *Reader) Where(row int64) string {
	if text, ok := r.decoder.(*csvDecoder); ok && text.block != nil && r.record != nil {
		if at := row - r.first; at >= 0 && at < int64(len(text.block.Lines)) {
			return fmt.Sprintf("%s, line %d", r.file.Path, text.block.Lines[at])
		}
	}
	return fmt.Sprintf("%s, row %d", r.file.Path, row)
}

// Schema implements array.RecordReader.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// Record implements array.RecordReader.
func (r *Reader) Record() arrow.Record { return r.record }

// Err implements array.RecordReader.
func (r *Reader) Err() error {
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

// Retain does nothing.
func (r *Reader) Retain() {}

// Release closes the file.
func (r *Reader) Release() { r.file.Close() }
