package value

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

// Int returns an integer.
func Int(n int) Value { return Value{kind: KindInt, text: strconv.Itoa(n)} }

// Number returns the number that text spells in JSON's syntax, with every
// digit kept. It is a float if it has a point or an exponent.
func Number(text string) (Value, error) {
	if !jsonNumber.MatchString(text) {
		return Value{}, fmt.Errorf("%q is not a number", text)
	}
	return number(text), nil
}

func number(text string) Value {
	if strings.ContainsAny(text, ".eE") {
		return Value{kind: KindFloat, text: text}
	}
	if text == "-0" {
		text = "0"
	}
	return Value{kind: KindInt, text: text}
}

// Float returns a float, spelt as Python would: 2.0, 1e+20, inf.
func Float(f float64) Value { return Value{kind: KindFloat, text: formatFloat(f)} }

func formatFloat(f float64) string {
	size := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// IsNumber reports whether v is an integer or a float.
func (v Value) IsNumber() bool { return v.kind == KindInt || v.kind == KindFloat }

// AsInt returns an integer that fits an int.
func (v Value) AsInt() (int, bool) {
	n, err := strconv.Atoi(v.text)
	return n, v.kind == KindInt && err == nil
}

// AsFloat returns the float64 nearest to a number.
func (v Value) AsFloat() (float64, bool) {
	// The only possible error is a range error, which comes with the right infinity.
	f, _ := strconv.ParseFloat(v.text, 64)
	return f, v.IsNumber()
}

// isFinite tells the floats that JSON can spell from inf and nan.
func (v Value) isFinite() bool { return !strings.Contains(v.text, "n") }

// sameFloat compares two spellings at the precision of Terraform's numbers.
func sameFloat(a, b string) bool {
	const terraformPrecision = 512
	x, _, errA := big.ParseFloat(a, 10, terraformPrecision, big.ToNearestEven)
	y, _, errB := big.ParseFloat(b, 10, terraformPrecision, big.ToNearestEven)
	return errA == nil && errB == nil && x.Cmp(y) == 0
}
