package vm_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy"
	"fxt/internal/simtest"
)

func TestWhichQuotesArePegged(t *testing.T) {
	for quotes, want := range map[policy.Quotes]bool{
		{Bid: "bid", Ask: "ask"}: true,
		{Bid: "bid - width", Ask: "ask + 0.5 / tick_size", Size: "width"}: true,
		{Bid: "bid", Ask: "ask", FlattenWhen: "width > 1"}:                true,
		{Bid: "bid - where(width, 1, -2)", Ask: "ask"}:                    true,

		{Bid: "bid - 0.1 - 0.2", Ask: "ask"}:                      false,
		{Bid: "1 - bid", Ask: "ask"}:                              false,
		{Bid: "bid * 1", Ask: "ask"}:                              false,
		{Bid: "floor(bid)", Ask: "ask"}:                           false,
		{Bid: "ask - 1", Ask: "ask"}:                              false,
		{Bid: "bid", Ask: "bid + 1"}:                              false,
		{Bid: "100", Ask: "ask"}:                                  false,
		{Bid: "bid - position", Ask: "ask"}:                       false,
		{Bid: "bid", Ask: "ask + intent[0]"}:                      false,
		{Bid: "bid", Ask: "ask", Size: "ask - bid"}:               false,
		{Bid: "bid", Ask: "ask", FlattenWhen: "open_pnl_usd < 0"}: false,
	} {
		require.Equal(t, want, simtest.Compile(t, policy.Quote(quotes), 1).Pegged(), "%+v", quotes)
	}
	require.False(t, simtest.Compile(t, policy.Target("bid"), 1).Pegged())
}
