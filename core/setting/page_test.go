package setting

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite docs/settings.md")

const pageHead = `# Settings

<!-- Generated from core/setting/table.go by: go test ./core/setting -update -->

Each setting is a keyword of ~fxt.backtest~ and ~fxt.simulate~, a key of their [grid](backtests.md#grids), and a flag
of ~fxt-backtest run~ with dashes for underscores. [Simulation rules](simulation.md) has the formulas that use them.
~threshold~, ~exit_threshold~, ~min_lots~, the ~kelly_~ settings and ~target_annual_vol_units~ matter only when you
trade [probabilities](alphas.md#sizing).

| Setting | Default | Values | Meaning |
|---|---|---|---|
`

const pageFoot = `
## Writing values

- A duration is nanoseconds (~1e6~, ~"100_000_000"~), a ~timedelta~, or text with a unit: ~ns~, ~us~, ~ms~, ~s~, ~min~
  or ~m~, ~h~ or ~d~. It is rounded to the nanosecond. A bare number between 0 and 1 is refused, as it was probably
  meant as seconds. A latency under a microsecond, other than 0, causes a warning.
- A whole number may be written as a float, such as ~3.0~. NaN and infinity are refused everywhere.
- ~None~ means the default, except in a grid, which must give every value.
- A default that names another setting follows it, row by row in a grid.
- Giving neither ~fee_per_lot~ nor ~fee_bps~ causes a warning. Set either to 0 to trade for free on purpose.
- ~min_lots~ above ~max_lots~ is an error. If a grid over the two has only some such rows, ~max_lots~ wins in those.
`

func page() string {
	text := pageHead
	var fixed, policyOnly, byInstrument []string
	for _, spec := range Table() {
		value := fmt.Sprintf("~%#v~", spec.Default)
		if spec.Follows != "" {
			value = "~" + spec.Follows + "~"
		}
		value = cmp.Or(spec.Otherwise, value)
		text += fmt.Sprintf("| ~%s~ | %s | %s | %s |\n", spec.Name, value, spec.Range, spec.Help)
		if spec.Fixed {
			fixed = append(fixed, "~"+spec.Name+"~")
		}
		if spec.ByInstrument {
			byInstrument = append(byInstrument, "~"+spec.Name+"~")
		}
		if spec.PolicyOnly {
			policyOnly = append(policyOnly, "~"+spec.Name+"~")
		}
	}
	text += "\nThese cannot vary in a grid: " + strings.Join(fixed, ", ") + ".\n"
	text += "\nThese steer a policy, so ~fxt.simulate~ warns of them and refuses them in a grid: " +
		strings.Join(policyOnly, ", ") + ".\n"
	text += "\nWith [several instruments](instruments.md#settings) these also take a dict by instrument, and a " +
		"grid's key such as ~latency_ns[spot]~: " + strings.Join(byInstrument, ", ") + ".\n"
	return strings.ReplaceAll(text+pageFoot, "~", "`")
}

func TestReferencePageIsCurrent(t *testing.T) {
	const path = "../../docs/settings.md"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page()), 0o666))
	}
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, page(), string(written), "run: go test ./core/setting -update")
}
