package display

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

const (
	frameInterval = 100 * time.Millisecond
	barWidth      = 24
)

// live is the view of a run at the bottom of a terminal. Its watcher's lock guards it.
type live struct {
	screen *Screen
	began  time.Time
	rows   []*row
	byID   map[string]*row
	// height is how many lines are on the screen now.
	height int

	quit    chan struct{}
	stopped sync.WaitGroup
}

type row struct {
	run.Progress
	operation string
	since     time.Time
	spent     time.Duration
}

func startLive(screen *Screen, redraw func()) *live {
	l := &live{screen: screen, began: time.Now(), byID: map[string]*row{}, quit: make(chan struct{})}
	l.stopped.Go(func() {
		frames := time.NewTicker(frameInterval)
		defer frames.Stop()
		for {
			select {
			case <-l.quit:
				return
			case <-frames.C:
				redraw()
			}
		}
	})
	return l
}

func (l *live) stop() {
	close(l.quit)
	l.stopped.Wait()
}

// clear makes room for the next deployment's instances.
func (l *live) clear() {
	l.erase()
	l.rows, l.byID = nil, map[string]*row{}
}

func (l *live) update(p run.Progress) {
	r := l.byID[p.InstanceID]
	if r == nil {
		r = &row{}
		l.byID[p.InstanceID], l.rows = r, append(l.rows, r)
	}
	if r.Activity == run.Running {
		r.spent += time.Since(r.since)
	}
	r.Progress, r.since, r.operation = p, time.Now(), ""
}

func (l *live) note(event store.Event) {
	if r := l.byID[event.InstanceID]; r != nil && event.Kind == run.TaskStarted {
		r.operation = deploy.ShortName(event.Operation)
	}
}

// erase clears the view until the next frame. It may be called on nil.
func (l *live) erase() {
	if l != nil && l.height > 0 {
		l.screen.Print(l.wipe())
		l.height = 0
	}
}

func (l *live) wipe() string {
	if l.height == 0 {
		return ""
	}
	return "\r" + ansi.CursorUp(l.height) + ansi.EraseScreenBelow
}

func (l *live) draw() {
	if len(l.rows) == 0 {
		return
	}
	width, height := l.screen.size()
	rows := l.visible(max(1, min(height-4, 20)))
	names := 0
	for _, r := range rows {
		names = max(names, ansi.StringWidth(r.NodeID))
	}
	var lines []string
	for _, r := range rows {
		lines = append(lines, l.line(r, names))
	}
	frame := l.wipe()
	for _, line := range append(lines, l.bar()) {
		// A line that wrapped would throw off the count of lines to erase.
		frame += ansi.Truncate(line, width-1, "…") + "\n"
	}
	l.screen.Print(frame)
	l.height = len(lines) + 1
}

// visible returns every row if they fit, and else the ones that matter most.
func (l *live) visible(room int) []*row {
	if len(l.rows) <= room {
		return l.rows
	}
	var rows []*row
	for _, activity := range []run.Activity{run.Running, run.Failed, run.Waiting, run.Blocked, run.Done} {
		for _, r := range l.rows {
			if r.Activity == activity && len(rows) < room {
				rows = append(rows, r)
			}
		}
	}
	return rows
}

func (l *live) line(r *row, names int) string {
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	mark, with, spent := "·", faint, r.spent
	switch r.Activity {
	case run.Running:
		spent += time.Since(r.since)
		mark, with = string(spinner[int(spent/frameInterval)%len(spinner)]), cyan
	case run.Done:
		mark, with = "✓", green
	case run.Failed:
		mark, with = "✗", red
	case run.Blocked:
		mark, with = "–", yellow
	}
	line := fmt.Sprintf("%s %s  %s", l.screen.paint(with, mark), pad(Clean(r.NodeID), names), l.screen.paint(with, pad(string(r.Activity), 7)))
	if spent > 0 {
		line += fmt.Sprintf(" %7s  %s", elapsed(spent), l.screen.paint(faint, Clean(r.operation)))
	}
	return line
}

func (l *live) bar() string {
	counts := map[run.Activity]int{}
	for _, r := range l.rows {
		counts[r.Activity]++
	}
	ended := len(l.rows) - counts[run.Running] - counts[run.Waiting]
	filled := barWidth * ended / len(l.rows)
	var parts []string
	for _, activity := range []run.Activity{run.Running, run.Waiting, run.Failed, run.Blocked} {
		if counts[activity] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[activity], activity))
		}
	}
	return fmt.Sprintf("%s%s %d/%d  %s  %s",
		l.screen.paint(green, strings.Repeat("█", filled)), l.screen.paint(faint, strings.Repeat("░", barWidth-filled)),
		ended, len(l.rows), elapsed(time.Since(l.began)), strings.Join(parts, ", "))
}

func elapsed(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
