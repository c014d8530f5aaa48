package sweep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/zeebo/xxh3"

	"fxt/core/backtest"
	"fxt/core/fault"
	"fxt/core/internal/parquetfile"
	"fxt/core/parallel"
	"fxt/core/stats"
)

const (
	// blockRows is the length of the aggregate's row groups. No part crosses a
	// multiple of it, so each of those is made from a few parts of its own.
	blockRows = 1 << 14
	// periodsColumn follows the summary's columns. It holds little-endian
	// float64s, which as a list would take several times as long to write.
	periodsColumn = "period_pnl_usd"
	headerKey     = "fxt"
)

// partName is the first row and a checksum of the file.
var partName = regexp.MustCompile(`^\d{9,}-[0-9a-f]{16}\.parquet$`)

// part is the header of a file of finished rows of one source.
type part struct {
	FormatVersion int `json:"format_version"`
	// Run is the manifest's fingerprint.
	Run          string       `json:"run"`
	Rows         spans        `json:"rows"`
	Source       int          `json:"source"`
	Fingerprints fingerprints `json:"fingerprints"`
	ModelOn      string       `json:"model_on,omitempty"`
	Device       string       `json:"device"`
	// About has the warnings of the source, CellWarnings those of the rows' cells, and Warnings those of running them.
	About        backtest.About      `json:"about"`
	CellWarnings map[string][]string `json:"cell_warnings,omitempty"`
	Warnings     []string            `json:"warnings"`

	path string
	// resumable is set if parts that this fxt writes may join it.
	resumable bool
}

func (p *part) block() int { return p.Rows[0][0] / blockRows }

func (p *part) contents() contents { return contents{p.Fingerprints, p.ModelOn} }

func checksum(content []byte) string { return fmt.Sprintf("-%016x.parquet", xxh3.Hash(content)) }

// writeParts records a result, whose rows and inputs the header gives.
func (p *plan) writeParts(ctx context.Context, dir string, header part, result *backtest.Result) error {
	summary, err := result.Summary()
	if err != nil {
		return err
	}
	defer summary.Release()
	periods, err := result.Periods()
	if err != nil {
		return err
	}
	defer periods.Release()
	header.FormatVersion, header.Run = formatVersion, p.Fingerprint
	header.Device, header.About = result.Placement().Device, result.About()

	var blocks []spans
	starts := []int{0}
	for rest := header.Rows; rest != nil; {
		end := (rest[0][0]/blockRows + 1) * blockRows
		own := rest.within(0, end)
		blocks, starts = append(blocks, own), append(starts, starts[len(blocks)]+own.count())
		rest = rest.within(end, p.Backtests)
	}
	return parallel.Each(ctx, len(blocks), func(i int) error {
		header := header
		header.Rows = blocks[i]
		content, err := p.encodePart(header, summary, periods, starts[i], starts[i+1])
		if err != nil {
			return err
		}
		return writeBytes(filepath.Join(dir, partsFolder, fmt.Sprintf("%09d", header.Rows[0][0])+checksum(content)), content)
	})
}

func (p *plan) encodePart(header part, summary, periods arrow.Record, begin, end int) ([]byte, error) {
	names := array.NewStringBuilder(memory.DefaultAllocator)
	for _, row := range header.Rows.rows() {
		names.Append(p.name(row))
	}
	lists := periods.Column(0).(*array.FixedSizeList)
	width := int(lists.DataType().(*arrow.FixedSizeListType).Len()) * arrow.Float64SizeBytes
	offsets := make([]int32, end-begin+1)
	for i := range offsets {
		offsets[i] = int32(i * width)
	}
	packed := array.NewData(arrow.BinaryTypes.Binary, end-begin, []*memory.Buffer{
		nil, memory.NewBufferBytes(arrow.GetBytes(offsets)),
		memory.NewBufferBytes(lists.ListValues().Data().Buffers()[1].Bytes()[begin*width : end*width]),
	}, nil, 0, 0)

	text, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	own := summary.NewSlice(int64(begin), int64(end))
	defer own.Release()
	fields := append(own.Schema().Fields(), arrow.Field{Name: periodsColumn, Type: packed.DataType()})
	columns := slices.Concat([]arrow.Array{names.NewArray()}, own.Columns()[1:], []arrow.Array{array.MakeFromData(packed)})
	metadata := arrow.NewMetadata([]string{headerKey}, []string{string(text)})
	record := array.NewRecord(arrow.NewSchema(fields, &metadata), columns, own.NumRows())
	defer record.Release()
	return encode(record)
}

func partPaths(dir string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(dir, partsFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var paths []string
	for _, entry := range entries {
		if partName.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(dir, partsFolder, entry.Name()))
		}
	}
	return paths, err
}

func damaged(path string) error {
	return fault.Data.Errorf("%s is damaged; delete it, and run the sweep again to replace it", path)
}

// readParts returns the headers of a run's parts, in the order of their first rows.
func (p *plan) readParts(ctx context.Context, dir string) ([]part, error) {
	paths, err := partPaths(dir)
	if err != nil {
		return nil, err
	}
	parts := make([]part, len(paths))
	return parts, parallel.Each(ctx, len(paths), func(i int) error {
		header := &parts[i]
		opened, err := os.Open(paths[i])
		if err != nil {
			return err
		}
		defer opened.Close()
		header.path, header.resumable = paths[i], !p.hasOtherRules()
		info, err := opened.Stat()
		if err != nil {
			return err
		}
		source, err := parquetfile.Open(opened, info.Size())
		if err != nil {
			return damaged(paths[i])
		}
		switch text, _ := source.Schema.Metadata().GetValue(headerKey); {
		case json.Unmarshal([]byte(text), header) != nil:
			return damaged(paths[i])
		case header.Run != p.Fingerprint:
			return fault.Data.Errorf("%s belongs to another run than %s; move it away", paths[i], manifestFile)
		case !p.holds(header) || int64(header.Rows.count()) != source.Rows:
			return damaged(paths[i])
		}
		return nil
	})
}

func (p *plan) holds(header *part) bool {
	if len(header.Rows) == 0 || header.Source < 0 || header.Source >= len(p.Sources) {
		return false
	}
	begin := max(0, header.block()*blockRows)
	return slices.Equal(header.Rows, union(header.Rows).within(begin, min(begin+blockRows, p.firsts[len(p.Cells)])))
}

// read gives a part from before funding was charged that column, with zeros.
func (p *part) read(ctx context.Context, wanted func(name string) bool) ([]arrow.Column, error) {
	content, err := os.ReadFile(p.path)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(p.path, checksum(content)) {
		return nil, damaged(p.path)
	}
	columns, err := decode(ctx, content, wanted)
	isFunding := func(c arrow.Column) bool { return c.Name() == stats.TotalFunding }
	if err == nil && p.resumable && wanted(stats.TotalFunding) && !slices.ContainsFunc(columns, isFunding) {
		zeros := array.NewFloat64Builder(memory.DefaultAllocator)
		zeros.AppendValues(make([]float64, p.Rows.count()), nil)
		field := arrow.Field{Name: stats.TotalFunding, Type: zeros.Type(), Nullable: true}
		columns = append(columns, arrow.NewColumnFromArr(field, zeros.NewArray()))
	}
	return columns, err
}

func finishedRows(parts []part) spans {
	var all []span
	for i := range parts {
		all = append(all, parts[i].Rows...)
	}
	return union(all)
}
