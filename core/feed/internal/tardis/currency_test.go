package tardis

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASymbolGivesItsCurrency(t *testing.T) {
	for _, c := range [][3]string{
		{"binance", "BTCUSDT", "USDT"}, {"binance", "ETHBTC", "BTC"}, {"binance", "EURUSDC", "USDC"},
		{"binance", "BTCEUR", "EUR"}, {"binance", "BTCFDUSD", "FDUSD"}, {"binance", "USDTTRY", "TRY"},
		{"binance-futures", "BTCUSDT_240628", "USDT"}, {"binance-delivery", "BTCUSD_PERP", "USD"},
		{"binance-us", "BNBUSD", "USD"}, {"bitflyer", "FX_BTC_JPY", "JPY"}, {"bitstamp", "btcgbp", "GBP"},
		{"bitmex", "XBTUSD", "USD"}, {"bitmex", "XBTEUR", "EUR"}, {"bitmex", "XBTH24", "USD"}, {"bitmex", "ETHUSD", ""},
		{"coinbase", "ETH-BTC", "BTC"}, {"kraken", "ETH/XBT", "BTC"}, {"okex-swap", "BTC-USDT-SWAP", "USDT"},
		{"deribit", "BTC-PERPETUAL", "USD"}, {"deribit", "BTC-28JUN24-60000-C", ""}, {"upbit", "KRW-BTC", ""},
		{"ftx", "STETH-PERP", ""},
	} {
		assert.Equal(t, c[2], newBook(key{exchange: c[0], symbol: c[1]}, 1).Terms.Currency, "%s on %s", c[1], c[0])
	}
}
