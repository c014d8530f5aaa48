package tablefile

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"fxt/core/internal/csvfile"
	"fxt/core/internal/numpyfile"
	"fxt/core/internal/unpack"
)

// numpyBatchBytes bounds a batch of a wide array.
const numpyBatchBytes = 4 << 20

var (
	numpyType  = regexp.MustCompile(`'descr':\s*'([<>|=])(\w+)'`)
	numpyOrder = regexp.MustCompile(`'fortran_order':\s*(True|False)`)
	numpyShape = regexp.MustCompile(`'shape':\s*\(\s*(\d{1,18})\s*,\s*(\d{1,18})?\s*,?\s*\)`)
	numpyTypes = map[string]arrow.FixedWidthDataType{
		"f2": &arrow.Float16Type{}, "f4": &arrow.Float32Type{}, "f8": &arrow.Float64Type{}, "b1": &arrow.Uint8Type{},
		"i1": &arrow.Int8Type{}, "i2": &arrow.Int16Type{}, "i4": &arrow.Int32Type{}, "i8": &arrow.Int64Type{},
		"u1": &arrow.Uint8Type{}, "u2": &arrow.Uint16Type{}, "u4": &arrow.Uint32Type{}, "u8": &arrow.Uint64Type{},
	}
)

// numpyDecoder reads a .npy array of [rows] or [rows, width] numbers. The library npyio takes four times as long,
// reads only whole arrays, and refuses version 3 of the format.
type numpyDecoder struct {
	file                     *unpack.File
	itemType                 arrow.FixedWidthDataType
	isBigEndian, isByColumn  bool
	start, rows, width, done int64
}

func openNumPy(f *unpack.File) (decoder, *arrow.Schema, error) {
	header, start, err := numpyfile.ReadHeader(io.NewSectionReader(f, 0, f.Size))
	if err != nil {
		return nil, nil, damaged(err)
	}
	d := &numpyDecoder{file: f, start: start, width: 1}
	item, order := numpyType.FindStringSubmatch(header), numpyOrder.FindStringSubmatch(header)
	shape := numpyShape.FindStringSubmatch(header)
	if item == nil || order == nil || shape == nil || numpyTypes[item[2]] == nil {
		return nil, nil, fmt.Errorf("it must be an array of plain numbers with 1 or 2 dimensions, not %.200s",
			strconv.Quote(strings.TrimSpace(header)))
	}
	d.itemType, d.isBigEndian, d.isByColumn = numpyTypes[item[2]], item[1] == ">", order[1] == "True"
	if d.rows, _ = strconv.ParseInt(shape[1], 10, 64); shape[2] != "" { // 18 digits fit
		d.width, _ = strconv.ParseInt(shape[2], 10, 64)
	}
	if d.width < 1 || d.width > csvfile.MaxColumns {
		return nil, nil, fmt.Errorf("its shape is [%d, %d], and a table has 1 to %d columns; events come first, "+
			"so it may need transposing", d.rows, d.width, csvfile.MaxColumns)
	}
	if rowSize := d.width * int64(d.itemType.Bytes()); (f.Size-d.start)/rowSize != d.rows {
		return nil, nil, damaged(fmt.Sprintf("it holds %d rows, and its header says %d", (f.Size-d.start)/rowSize, d.rows))
	}
	fields := make([]arrow.Field, d.width)
	for i := range fields {
		fields[i] = arrow.Field{Name: strconv.Itoa(i), Type: d.itemType}
	}
	return d, arrow.NewSchema(fields, nil), nil
}

func (d *numpyDecoder) next(_ context.Context, columns []int) ([]arrow.Array, error) {
	size := int64(d.itemType.Bytes())
	rows := min(d.rows-d.done, numpyBatchBytes/(size*d.width))
	if rows == 0 {
		return nil, io.EOF
	}
	var byRow []byte
	if !d.isByColumn && d.width > 1 {
		byRow = make([]byte, rows*d.width*size)
		if _, err := d.file.ReadAt(byRow, d.start+d.done*d.width*size); err != nil {
			return nil, damaged(err)
		}
	}
	arrays := make([]arrow.Array, len(columns))
	for i, column := range columns {
		values := memory.DefaultAllocator.Allocate(int(rows * size))
		if byRow != nil {
			for row := range rows {
				copy(values[row*size:][:size], byRow[(row*d.width+int64(column))*size:])
			}
		} else if _, err := d.file.ReadAt(values, d.start+(int64(column)*d.rows+d.done)*size); err != nil {
			return nil, damaged(err)
		}
		for at := int64(0); d.isBigEndian && at < rows*size; at += size {
			slices.Reverse(values[at : at+size])
		}
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(values)}
		arrays[i] = array.MakeFromData(array.NewData(d.itemType, int(rows), buffers, nil, 0, 0))
	}
	d.done += rows
	return arrays, nil
}
