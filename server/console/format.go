package console

import (
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/store"
)

func functions() template.FuncMap {
	return template.FuncMap{
		"asset": assetLink, "link": link, "plural": plural, "spell": spell, "clip": clip, "abridge": abridge, "sentence": sentence,
		"moment": func(t engine.Time) time.Time { return time.Time(t) }, "ago": ago, "took": took, "operation": deploy.ShortName,
		"condition": conditionLook, "status": statusLook, "verdict": verdictLook, "action": actionLook,
		"approval": approvalLook, "tone": eventTone, "awaiting": func() look { return awaitsApproval },
		"scheduled": func(s engine.Schedule) look { return statusLook(store.Status(s.LatestExecutionStatus)) },
		"bar":       bar, "changes": changesOf, "folded": folded,
	}
}

// link joins names into a path, in which each stays one segment.
func link(segments ...string) string {
	var path strings.Builder
	for _, segment := range segments {
		path.WriteString("/" + url.PathEscape(segment))
	}
	return path.String()
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}

// sentence begins an error's message with a capital.
func sentence(message string) string {
	if message != "" && 'a' <= message[0] && message[0] <= 'z' {
		return strings.ToUpper(message[:1]) + message[1:]
	}
	return message
}

// spell leaves the stand-ins for unknown and sensitive values unquoted. The value is already masked.
func spell(v value.Value) string {
	if text := v.Text(); text == value.UnknownText || text == value.Mask {
		return text
	}
	const shortLine = 60
	if short := v.String(); len(short) <= shortLine {
		return short
	}
	return engine.Indented(v.Masked())
}

// clip cuts a text to a number of characters, the last of which then says so.
func clip(most int, text string) string {
	var count, kept int
	for at := range text {
		if count++; count == most {
			kept = at
		} else if count > most {
			return text[:kept] + "…"
		}
	}
	return text
}

// abridge fits a name in a box of the graph. It keeps both ends, since like names mostly differ at the last.
func abridge(name string) string {
	const each = 9
	if letters := []rune(name); len(letters) > 2*each+1 {
		return string(letters[:each]) + "…" + string(letters[len(letters)-each:])
	}
	return name
}

func ago(t time.Time) string {
	since := time.Since(t)
	var text string
	switch distance := since.Abs(); {
	case distance < time.Minute && since >= -time.Second:
		return "just now"
	case distance < time.Minute:
		text = "under a minute"
	case distance < time.Hour:
		text = fmt.Sprintf("%.0f min", distance.Truncate(time.Minute).Minutes())
	case distance < 48*time.Hour:
		text = fmt.Sprintf("%.0f h", distance.Truncate(time.Hour).Hours())
	default:
		text = plural(int(distance.Hours()/24), "day")
	}
	if since < 0 {
		return "in " + text
	}
	return text + " ago"
}

// took spells the time from start to end, or to now if there is no end.
func took(start, end time.Time) string {
	if start.IsZero() {
		return ""
	}
	if end.IsZero() {
		end = time.Now()
	}
	return duration(end.Sub(start))
}

func duration(d time.Duration) string {
	switch seconds := int(d.Seconds()); {
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(0, d.Milliseconds()))
	case d < 10*time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Minute:
		return fmt.Sprintf("%d s", seconds)
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%d h %d min", seconds/3600, seconds/60%60)
	}
}

// pageSize is the length of a page of a list.
const pageSize = 100

// pager leads to the other pages of a list.
type pager struct{ Previous, Next string }

// skipped returns how many of a list's items come before the page that was asked for.
func (v *visit) skipped() int {
	number, _ := strconv.ParseInt(v.r.FormValue("page"), 10, 24) // what is no number is the first page
	return max(0, int(number)-1) * pageSize
}

func (v *visit) pager(more bool) (p pager) {
	number := v.skipped()/pageSize + 1
	if number > 1 {
		p.Previous = v.with("page", strconv.Itoa(number-1))
	}
	if more {
		p.Next = v.with("page", strconv.Itoa(number+1))
	}
	return p
}

func pageOf[T any](v *visit, items []T) ([]T, pager) {
	items = items[min(v.skipped(), len(items)):]
	return items[:min(pageSize, len(items))], v.pager(len(items) > pageSize)
}

// with returns this page's address with one parameter changed, and on a list's first page unless that is the one.
func (v *visit) with(name, text string) string {
	query := v.r.URL.Query()
	query.Del("page")
	if query.Del(name); text != "" {
		query.Set(name, text)
	}
	return strings.TrimSuffix(v.r.URL.EscapedPath()+"?"+query.Encode(), "?")
}

// matches reports whether each word of a search is in one of the texts, whatever its case.
func matches(search string, texts ...string) bool {
	if search == "" {
		return true
	}
	whole := strings.ToLower(strings.Join(texts, " "))
	for word := range strings.FieldsSeq(strings.ToLower(search)) {
		if !strings.Contains(whole, word) {
			return false
		}
	}
	return true
}
