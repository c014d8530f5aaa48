package setting

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"fxt/core/fault"
	"fxt/core/internal/spelling"
)

// bounds are the limits of a numeric setting.
type bounds struct {
	low, high int64
	aboveLow  bool
}

const deviceRange = `"auto", "cpu", "cuda" or "cuda:N"`

var devicePattern = regexp.MustCompile(`^(auto|cpu|cuda(:(0|[1-9]\d{0,3}))?)$`)

func completed(specs []Spec) []Spec {
	for i := range specs {
		if specs[i].Otherwise != "" {
			specs[i].bit = 1 << i
		}
		if specs[i].Range == "" {
			specs[i].Range = specs[i].describeRange()
		}
	}
	return specs
}

func (s *Spec) describeRange() string {
	switch {
	case s.Type == Duration:
		return `nanoseconds or text such as "250us", from 0 to 365 days`
	case s.Type == Bool:
		return "true or false"
	case s.Type == Text:
		last := len(s.Choices) - 1
		return fmt.Sprintf(`"%s" or %q`, strings.Join(s.Choices[:last], `", "`), s.Choices[last])
	case s.Type == Integer:
		return fmt.Sprintf("a whole number from %s to %s", grouped(s.bounds.low), grouped(s.bounds.high))
	case s.bounds.aboveLow:
		return fmt.Sprintf("a number above %s, up to %s", grouped(s.bounds.low), grouped(s.bounds.high))
	}
	return fmt.Sprintf("a number from %s to %s", grouped(s.bounds.low), grouped(s.bounds.high))
}

// grouped writes an integer with commas between its thousands.
func grouped(n int64) string {
	text := strconv.FormatInt(n, 10)
	for at := len(text) - 3; at > 0 && text[at-1] != '-'; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// ParseDuration reads nanoseconds, a time.Duration or text such as "250us".
// Its error uses name for the value.
func ParseDuration(name string, value any) (int64, error) {
	spec := Spec{Name: name, Type: Duration, bounds: durations}
	spec.Range = spec.describeRange()
	parsed, err := spec.parse(value)
	if err != nil {
		return 0, err
	}
	return parsed.(int64), nil
}

// ParseNumber reads a finite number. Its error uses name for the value.
func ParseNumber(name string, value any) (float64, error) {
	number, ok := toFloat(value)
	if !ok {
		return 0, fault.Setting.Errorf("%s must be a finite number, not %s", name, shown(value))
	}
	return number, nil
}

// parse returns an int64, float64, bool or string, according to the type.
func (s *Spec) parse(value any) (any, error) {
	hint := ""
	switch s.Type {
	case Duration, Integer:
		read := toInteger
		if s.Type == Duration {
			read = toNanoseconds
		}
		if n, ok := read(value); ok && n >= s.bounds.low && n <= s.bounds.high {
			return n, nil
		}
	case Number:
		low, high := float64(s.bounds.low), float64(s.bounds.high)
		if x, ok := toFloat(value); ok && x <= high && (x > low || x == low && !s.bounds.aboveLow) {
			return x, nil
		}
	case Bool:
		if truth, ok := toBool(value); ok {
			return truth, nil
		}
	case Text:
		text, _ := value.(string)
		text = strings.ToLower(strings.TrimSpace(text))
		if slices.Contains(s.Choices, text) || s.Choices == nil && devicePattern.MatchString(text) {
			return text, nil
		}
		hint = spelling.Hint(text, s.Choices)
	}
	if _, isList := value.([]any); isList && !s.Fixed {
		hint = "; to try several values, put them in the grid"
	} else if _, isDict := value.(map[string]any); isDict && s.ByInstrument {
		hint = fmt.Sprintf(`; in a grid, one instrument's is named as in "%s[spot]"`, s.Name)
	}
	return nil, fault.Setting.Errorf("%s must be %s, not %s%s", s.Name, s.Range, shown(value), hint)
}

func shown(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("%.60q", value)
	case []any:
		return "a list"
	case map[string]any:
		return "a dict"
	}
	return fmt.Sprintf("%.60s", fmt.Sprint(value))
}

// numberText returns a value that is text without its padding and the
// underscores that group digits.
func numberText(value any) (string, bool) {
	switch value := value.(type) {
	case json.Number:
		return string(value), true
	case string:
		return strings.ReplaceAll(strings.TrimSpace(value), "_", ""), true
	}
	return "", false
}

func toFloat(value any) (float64, bool) {
	x := math.NaN()
	if text, ok := numberText(value); ok {
		if parsed, err := strconv.ParseFloat(text, 64); err == nil {
			x = parsed
		}
	} else if _, isDuration := value.(time.Duration); !isDuration {
		switch v := reflect.ValueOf(value); {
		case v.CanFloat():
			x = v.Float()
		case v.CanInt():
			x = float64(v.Int())
		case v.CanUint():
			x = float64(v.Uint())
		}
	}
	return x, !math.IsNaN(x) && !math.IsInf(x, 0)
}

// exactInteger reads an integer that was not written as a float.
func exactInteger(value any) (int64, bool) {
	if text, ok := numberText(value); ok {
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int(), true
	case v.CanUint():
		return int64(v.Uint()), v.Uint() <= math.MaxInt64
	}
	return 0, false
}

// toInteger also takes a float that is whole but for rounding, such as the
// 7.999999999999999 of numpy's geomspace.
func toInteger(value any) (int64, bool) {
	if _, isDuration := value.(time.Duration); isDuration {
		return 0, false
	}
	if n, ok := exactInteger(value); ok {
		return n, true
	}
	x, ok := toFloat(value)
	whole := math.Round(x)
	return int64(whole), ok && math.Abs(whole) < 1<<63 && math.Abs(x-whole) <= 1e-14*math.Abs(whole)
}

// toNanoseconds rounds a fraction, so that any linspace serves as an axis. A
// value below 1 is refused: it was surely meant as seconds.
func toNanoseconds(value any) (int64, bool) {
	if n, ok := exactInteger(value); ok {
		return n, true
	}
	if x, ok := toFloat(value); ok {
		return int64(math.Round(x)), x == 0 || x >= 1 && x < 1<<63
	}
	text, _ := numberText(value)
	return durationText(strings.ToLower(strings.ReplaceAll(text, " ", "")))
}

var (
	amountAndUnit = regexp.MustCompile(`^([\d.]{1,30}(?:e[+-]?\d{1,2})?)(\pL+)$`)
	units         = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond,
		"ms": time.Millisecond, "s": time.Second, "sec": time.Second, "m": time.Minute, "min": time.Minute,
		"h": time.Hour, "d": 24 * time.Hour,
	}
)

// durationText reads "1.5ms" and "5min" exactly, and sums such as "1m30s".
func durationText(text string) (int64, bool) {
	parts := amountAndUnit.FindStringSubmatch(text)
	if parts == nil {
		sum, err := time.ParseDuration(text)
		return int64(sum), err == nil
	}
	amount, ok := new(big.Rat).SetString(parts[1])
	if !ok || units[parts[2]] == 0 {
		return 0, false
	}
	return exactInteger(amount.Mul(amount, big.NewRat(int64(units[parts[2]]), 1)).FloatString(0))
}

func toBool(value any) (truth, ok bool) {
	if number, ok := toFloat(value); ok {
		return number == 1, number == 0 || number == 1
	}
	switch strings.ToLower(strings.TrimSpace(fmt.Sprint(value))) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// TooShort reports whether a duration is under a microsecond but not 0, as when
// a number of seconds or milliseconds is given without its unit.
func TooShort(nanoseconds int64) bool {
	return nanoseconds > 0 && nanoseconds < int64(time.Microsecond)
}
