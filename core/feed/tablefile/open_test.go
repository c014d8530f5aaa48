package tablefile

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/stretchr/testify/require"

	"fxt/core/fault"
	"fxt/core/internal/numpyfile"
)

func readText(t *testing.T, content string, rows int) (arrow.Record, error) {
	path := filepath.Join(t.TempDir(), "table")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	record, err := ReadAll(t.Context(), path, Options{Rows: rows}, mem)
	t.Cleanup(func() {
		if record != nil {
			record.Release()
		}
		mem.AssertSize(t, 0)
	})
	return record, err
}

func TestAColumnsTypeFitsItsLastRowToo(t *testing.T) {
	const rows = 20_000
	text := "whole,late,id,flag,none\n" + strings.Repeat("1,2,3,true,\n", rows) + "NA,0.5,007,False,\n"
	record, err := readText(t, text, 0)
	require.NoError(t, err)
	var last []string
	for _, values := range record.Columns() {
		last = append(last, fmt.Sprint(values.DataType(), " ", values.ValueStr(rows)))
	}
	require.Equal(t, []string{"int64 (null)", "float64 0.5", "utf8 007", "bool false", "null (null)"}, last)
}

func numpyFile(header, values string) string {
	length := binary.LittleEndian.AppendUint16(nil, uint16(len(header)))
	return numpyfile.Magic + "\x01\x00" + string(length) + header + values
}

func FuzzOpen(f *testing.F) {
	f.Add("0,1\n0.5,\n,\n1,1\n\n", 3)
	f.Add("\"\",\"available_at\",\"a\"\n\"1\",2024-01-09 15:00:00,NA\n", 0)
	f.Add(numpyFile("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2), }", "abcdefgh"), 0)
	f.Add(numpyFile("{'descr': '<f4', 'fortran_order': False, 'shape': (999999999999999999,), }", "abcd"), 0)
	f.Add(numpyFile("{'descr': '|O', 'fortran_order': False, 'shape': (1,), }", "abcdefgh"), 0)
	f.Fuzz(func(t *testing.T, content string, rows int) {
		if strings.HasPrefix(content, "PAR1") || strings.HasPrefix(content, arrowFileMagic) ||
			strings.HasPrefix(content, arrowStreamMagic) {
			t.Skip("Arrow's own decoders read these")
		}
		if _, err := readText(t, content, rows); err != nil {
			require.Equal(t, fault.Data, fault.KindOf(err), err)
			require.NotContains(t, err.Error(), "runtime error")
		}
	})
}
