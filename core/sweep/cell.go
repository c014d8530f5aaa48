package sweep

import (
	"context"
	"encoding/binary"
	"encoding/csv"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/backtest"
)

const summaryFile, tradesFile, curveFile = "summary.json", "trades.csv", "pnl_curve.bin"

// timeLayout has a fixed width, since readers guess a column's layout from its first row.
const timeLayout = "2006-01-02T15:04:05.000000000Z"

// writeCell writes a row that a result holds at an index. The summary comes
// last, so that a folder which has one is complete.
func (p *plan) writeCell(ctx context.Context, dir string, row int, result *backtest.Result, index int) error {
	settings, err := result.Settings(index)
	if err != nil {
		return err
	}
	summary, err := result.Summary()
	if err != nil {
		return err
	}
	defer summary.Release()
	fields := map[string]any{"format_version": formatVersion, "settings": settings, "cell": p.name(row)}
	for c := 1; c < int(summary.NumCols()); c++ {
		fields[summary.ColumnName(c)] = summary.Column(c).GetOneForMarshal(index)
	}
	trades, curve, err := result.TradesAndCurve(ctx, index, p.CurvePoints)
	if err != nil {
		return err
	}
	defer trades.Release()
	if fields["volume_share"], err = result.VolumeShare(ctx, index); err != nil {
		return err
	}
	if fields["unread_settings"], err = result.UnreadSettings(index); err != nil {
		return err
	}
	folder := filepath.Join(dir, p.name(row))
	if err := checkKinds(folder, tradesFile, curveFile, summaryFile); err != nil {
		return err
	}
	for _, file := range []struct {
		name  string
		write func(w io.Writer) error
	}{
		{tradesFile, func(w io.Writer) error { return writeCSV(w, trades) }},
		{curveFile, func(w io.Writer) error { return binary.Write(w, binary.LittleEndian, curve) }},
		{summaryFile, func(w io.Writer) error { return writeJSON(w, fields) }},
	} {
		if err := writeAtomically(filepath.Join(folder, file.name), file.write); err != nil {
			return err
		}
	}
	return nil
}

// formulaStarts would make a spreadsheet run an instrument's name. A quote is escaped too, to be reversible.
const formulaStarts = "=+-@\t\r'"

// writeCSV stands in for Arrow's writer, which leaves the zone off times.
func writeCSV(w io.Writer, record arrow.Record) error {
	out := csv.NewWriter(w)
	line := make([]string, record.NumCols())
	for c := range line {
		line[c] = record.ColumnName(c)
	}
	err := out.Write(line)
	for row := 0; row < int(record.NumRows()) && err == nil; row++ {
		for c, values := range record.Columns() {
			switch values := values.(type) {
			case *array.Timestamp:
				line[c] = values.Value(row).ToTime(arrow.Nanosecond).Format(timeLayout)
			case *array.Float64:
				line[c] = strconv.FormatFloat(values.Value(row), 'f', -1, 64)
			default:
				line[c] = values.ValueStr(row)
			}
			if record.ColumnName(c) == "instrument" && strings.IndexAny(line[c], formulaStarts) == 0 {
				line[c] = "'" + line[c]
			}
		}
		err = out.Write(line)
	}
	out.Flush()
	return out.Error()
}
