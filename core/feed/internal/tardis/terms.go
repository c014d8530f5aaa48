package tardis

import (
	"regexp"
	"slices"

	"fxt/core/feed/internal/source"
	"fxt/core/feed/internal/venue"
)

// inBaseUnits are the exchanges whose amounts count the thing that is priced,
// but for their inverse contracts. Others count contracts, each of its own size.
var inBaseUnits = []string{
	"binance", "binance-futures", "binance-jersey", "binance-us", "bitfinex", "bitfinex-derivatives", "bitflyer",
	"bitget", "bitstamp", "bybit", "bybit-spot", "coinbase", "coinbase-international", "dydx", "dydx-v4", "ftx",
	"ftx-us", "gate-io", "gemini", "huobi", "hyperliquid", "kraken", "kucoin", "mexc", "okcoin", "okex", "poloniex",
	"upbit",
}

var (
	anySymbol = regexp.MustCompile(``)
	// inverseSymbols match the contracts that are sized in dollars and settled in coin.
	inverseSymbols = map[string]*regexp.Regexp{
		"binance-delivery": anySymbol, "huobi-dm": anySymbol, "huobi-dm-swap": anySymbol,
		"bitmex":           regexp.MustCompile(`^XBT(USD|EUR|[FGHJKMNQUVXZ]\d\d)$`),
		"bybit":            regexp.MustCompile(`USD([FGHJKMNQUVXZ]\d\d)?$`),
		"cryptofacilities": regexp.MustCompile(`^[PF]I_`),
		"deribit":          regexp.MustCompile(`^(BTC|ETH)-(PERPETUAL|\d\d?[A-Z]{3}\d\d)$`),
		"okex-futures":     regexp.MustCompile(`-USD-`),
		"okex-swap":        regexp.MustCompile(`-USD-`),
	}
)

func newBook(k key, depth int) *source.Book {
	terms := &venue.Terms{
		Origin: "the amounts of " + k.exchange + " being in units of the asset",
		Hours:  "00:00-00:00 UTC", HoursOrigin: "the default for Tardis",
	}
	pattern := inverseSymbols[k.exchange]
	isInverse := pattern != nil && pattern.MatchString(k.symbol)
	if !isInverse && slices.Contains(inBaseUnits, k.exchange) {
		terms.Multiplier = 1
	}
	terms.Currency = currencyOf(k, isInverse)
	return &source.Book{Symbols: []string{k.symbol}, Exchange: k.exchange, Depth: depth, Terms: terms, Inverse: isInverse}
}
