package strategy

import (
	"slices"
	"strings"

	"fxt/core/internal/spelling"
)

// marketNames are all that m offers a user.
var marketNames = slices.DeleteFunc(slices.Concat(bookNames, levelNames, presentNames, []string{"alpha"}, methodNames),
	func(name string) bool { return name == clockName })

// foreignNames has what to write for the names that other backtesters have, which are here without underscores.
var foreignNames = [][2]string{
	{"buy marketbuy buymarket", "write m.target(m.position + lots), or m.quote_bid(price, lots) to rest an order"},
	{"sell marketsell sellmarket", "write m.target(m.position - lots), or m.quote_ask(price, lots) to rest an order"},
	{"order submit submitorder placeorder marketorder limitorder quote", "write m.target, m.quote_bid or m.quote_ask"},
	{"cancel cancelall cancelorder cancelorders", "an order is cancelled when on_event no longer asks for it"},
	{"close closeposition flatten exit", "write m.target(0) to close the position"},
	{"stop stoploss", "write m.stop_sell for a long, or m.stop_buy for a short"},
	{"bestbid bidprice", "write m.bid"},
	{"bestask askprice offer bestoffer", "write m.ask"},
	{"midprice midpx midpoint", "write m.mid"},
	{"price last lastprice", "write m.mid, or m.trade_price for this event's trade"},
	{"bidsize bidqty", "write m.bid_sz[0]"},
	{"asksize askqty", "write m.ask_sz[0]"},
	{"bids", "write m.bid_px[k] and m.bid_sz[k]"},
	{"asks", "write m.ask_px[k] and m.ask_sz[k]"},
	{"time now timestamp ts tsevent tsrecv clock", "write m.seconds_since_open"},
	{"instrument instruments symbol symbols name",
		`name each yourself, as in m["spot"]; on_event is not told whose event it is, and on_fill has fill.instrument`},
	{"inventory", "write m.position"},
	{"pnl equity unrealizedpnl", "write m.open_pnl_usd or m.day_pnl_usd"},
}

// marketHint follows the news that m lacks a name.
func marketHint(name string) string {
	for _, entry := range foreignNames {
		if slices.Contains(strings.Fields(entry[0]), strings.ToLower(strings.ReplaceAll(name, "_", ""))) {
			return "; " + entry[1]
		}
	}
	if hint := spelling.Hint(name, marketNames); hint != "" {
		return hint
	}
	return "; it has " + strings.Join(marketNames, ", ")
}
