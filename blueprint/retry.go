package blueprint

import (
	"cmp"
	"math"
	"regexp"
	"time"

	"github.com/terrace/terrace/blueprint/value"
)

const defaultAttempts = 3

func (g *guardReader) retry(t Term) Retry {
	if !g.known(t, "retry", value.KindMap) {
		return Retry{}
	}
	g.onlyKeys(t, "retry", "errors", "attempts", "interval")
	retry := Retry{Attempts: defaultAttempts}
	patterns, attempts, interval := t.At("errors"), t.At("attempts"), t.At("interval")
	if patterns.raw.IsNull() {
		g.errorf(t.pos, "list regular expressions for the failures that are worth another try", "retry has no errors")
	}
	if g.known(patterns, "errors", value.KindList) {
		for _, pattern := range patterns.items() {
			pattern.pos = cmp.Or(pattern.pos, patterns.pos)
			if compiled := g.pattern(pattern); compiled != nil {
				retry.Errors = append(retry.Errors, compiled)
			}
		}
	}
	if g.known(attempts, "attempts", value.KindInt) {
		if retry.Attempts, _ = attempts.raw.AsInt(); retry.Attempts < 1 {
			g.errorf(attempts.pos, "it counts the first try too", "attempts cannot be %s", attempts.raw)
		}
	}
	if seconds, ok := interval.raw.AsFloat(); ok {
		retry.Interval = g.duration(interval.pos, "interval", seconds)
	} else {
		g.known(interval, "interval, in seconds,", value.KindInt)
	}
	return retry
}

func (g *guardReader) pattern(t Term) *regexp.Regexp {
	if t.raw.IsNull() {
		g.errorf(t.pos, "fill it in or remove it", "errors has an empty item")
	}
	if !g.known(t, "each of errors", value.KindString) {
		return nil
	}
	text := t.raw.Text()
	if g.patterns[text] == nil {
		compiled, err := regexp.Compile(text)
		if g.patterns[text] = compiled; err != nil {
			g.errorf(t.pos, "errors takes regular expressions in Go's syntax", "%v", err)
		}
	}
	return g.patterns[text]
}

func (r *reporter) duration(pos Pos, key string, seconds float64) *time.Duration {
	const longest = math.MaxInt32
	if seconds < 0 || math.IsNaN(seconds) {
		r.errorf(pos, "it counts seconds", "%s cannot be negative", key)
	}
	return new(time.Duration(min(seconds, longest) * float64(time.Second)))
}
