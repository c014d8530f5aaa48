package tardis

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// quotedIn finds the last currency in a symbol that ends it, or that the kind or the expiry of a contract follows.
	quotedIn = regexp.MustCompile(
		`^.{2,}(USD[TC]?|EUR|GBP|JPY|KRW|TRY|BRL|AUD|CAD|CHF)([-_].*|[FGHJKMNQUVXZ]\d\d)?$|^.{3,}(BTC|XBT|ETH)$`)
	// binanceDollars end in USD, which Binance's own markets never quote.
	binanceDollars = regexp.MustCompile(`(FDUSD|BUSD|TUSD)$`)
	// The symbols of these put the quote currency first, or have none.
	otherwiseNamed = []string{"upbit", "poloniex", "hyperliquid"}
)

// currencyOf returns the currency of a symbol's prices, or "" where that may not be its money's, as in a quanto.
func currencyOf(k key, isInverse bool) string {
	symbol, quote := strings.ToUpper(k.symbol), ""
	if parts := quotedIn.FindStringSubmatch(symbol); parts != nil {
		quote = strings.Replace(parts[1]+parts[3], "XBT", "BTC", 1)
	}
	switch {
	case slices.Contains(otherwiseNamed, k.exchange):
		return ""
	case isInverse && quote != "EUR":
		return "USD"
	case quote == "USD" && (k.exchange == "binance" || k.exchange == "binance-futures"):
		return binanceDollars.FindString(symbol)
	case isInverse || slices.Contains(inBaseUnits, k.exchange) || quote == "USDT" || quote == "USDC":
		return quote
	}
	return ""
}
