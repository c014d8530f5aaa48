package market

import (
	"regexp"
	"slices"
	"strings"

	"fxt/core/fault"
)

var currencyCode = regexp.MustCompile(`^[A-Z][A-Z0-9]{1,9}$`)

// ParseCurrency reads a code in either case. "" is unknown.
func ParseCurrency(text string) (string, error) {
	code := strings.ToUpper(strings.TrimSpace(text))
	if text != "" && !currencyCode.MatchString(code) {
		return "", fault.Setting.Errorf(`currency is %.60q; it must be a code such as "USD", "EUR" or "USDT"`, text)
	}
	return code, nil
}

// dollars are added up at par, as those who trade one against another do.
var dollars = []string{"USD", "USDT", "USDC", "BUSD", "FDUSD", "TUSD"}

// SameMoney reports whether amounts in two known currencies can be added up.
func SameMoney(a, b string) bool {
	return a == b || slices.Contains(dollars, a) && slices.Contains(dollars, b)
}
