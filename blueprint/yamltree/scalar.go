package yamltree

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/terrace/terrace/blueprint/value"
)

var (
	integerForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	})
	surprisingForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[-+]?0([0-7_]+$|[0-9_]+\.)|:|^[0-9]+\.[1-9]0$`)
	})
	floatForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*)$`)
	})
)

// resolve gives an unquoted scalar its YAML 1.1 type. Dates stay text.
func resolve(text string) value.Value {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return value.Null()
	case "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return value.Bool(true)
	case "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return value.Bool(false)
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return value.Float(math.Inf(1))
	case "-.inf", "-.Inf", "-.INF":
		return value.Float(math.Inf(-1))
	case ".nan", ".NaN", ".NAN":
		return value.Float(math.NaN())
	}
	if !isAny(text[0], "0123456789+-.") {
		return value.String(text)
	}
	digits := strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+")
	if integerForm().MatchString(text) {
		if n, err := integer(digits); err == nil {
			return n
		}
	}
	if floatForm().MatchString(text) {
		return float(digits)
	}
	return value.String(text)
}

func integer(text string) (value.Value, error) {
	if n, err := value.Number(text); err == nil {
		return n, nil
	}
	unsigned, negative := strings.CutPrefix(text, "-")
	places := strings.Split(unsigned, ":")
	// Go reads the prefixes 0b, 0x and 0 as YAML 1.1 does.
	total, ok := new(big.Int).SetString(places[0], 0)
	if !ok {
		return value.Null(), strconv.ErrSyntax
	}
	for _, place := range places[1:] {
		n, _ := strconv.ParseInt(place, 10, 64) // integerForm allows only two digits
		total.Mul(total, big.NewInt(60)).Add(total, big.NewInt(n))
	}
	if negative {
		total.Neg(total)
	}
	return value.Number(total.String())
}

func float(text string) value.Value {
	const float64Digits = 17
	if exact, err := value.Number(text); err == nil && len(strings.Trim(text, "-0.")) > float64Digits {
		return exact
	}
	unsigned, negative := strings.CutPrefix(text, "-")
	total := 0.0
	for place := range strings.SplitSeq(unsigned, ":") {
		f, _ := strconv.ParseFloat(place, 64) // a range error comes with the right infinity
		total = total*60 + f
	}
	if negative {
		total = -total
	}
	return value.Float(total)
}

// tagged applies a standard tag to a value whose scalar was written as text.
func tagged(tag string, v value.Value, text string) (value.Value, bool) {
	if v.Kind() == value.KindMap || v.Kind() == value.KindList {
		return v, tag == "!!map" && v.Kind() == value.KindMap || tag == "!!seq" && v.Kind() == value.KindList
	}
	v = resolve(text)
	switch tag {
	case "!!str", "!!timestamp":
		return value.String(text), true
	case "!!null":
		return value.Null(), true
	case "!!bool":
		return v, v.Kind() == value.KindBool
	case "!!int":
		return v, v.Kind() == value.KindInt
	case "!!float":
		if v.Kind() == value.KindFloat {
			return v, true
		}
		f, err := strconv.ParseFloat(text, 64)
		return value.Float(f), err == nil
	}
	return v, false
}
