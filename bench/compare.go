package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

func estateRows() []row {
	var rows []row
	for _, e := range []estate{
		{name: "layers-30-different", size: 30, upstream: layers(6), distinct: true},
		{name: "layers-30-repeated", size: 30, upstream: layers(6)},
		{name: "chain-30-different", size: 30, upstream: chain, distinct: true},
		{name: "fan-30-repeated", size: 30, upstream: fan},
		{name: "chain-3-different", size: 3, upstream: chain, distinct: true},
		{name: "backends-8-different", size: 8, upstream: layers(4), distinct: true, backend: true},
		{name: "backends-30-different", size: 30, upstream: layers(6), distinct: true, backend: true},
		{name: "provisioners-8-different", size: 8, upstream: layers(4), distinct: true, provisioner: true},
		{name: "aws-3-different", size: 3, upstream: fan, distinct: true, aws: true},
		{name: "waiting-chain-3", size: 3, upstream: chain, wait: 5 * time.Second},
		{name: "waiting-layers-30", size: 30, upstream: layers(6), wait: 5 * time.Second},
		{name: "waiting-fan-30", size: 30, upstream: fan, wait: 5 * time.Second},
		{name: "layers-300-different", size: 300, upstream: layers(20), distinct: true},
	} {
		rows = append(rows, row{e.name, e.compare})
	}
	return rows
}

// work is one job as each tool is asked for it.
type work struct {
	name         string
	ours, theirs string
	// note is the first module's input by then, and gone is set if nothing is to be left.
	note string
	gone bool
	// ratio is what 30 instant modules must reach.
	ratio float64
}

const (
	applyAll = "apply ours/blueprint.yaml -d bench --auto-approve"
	reading  = "every output"
)

var works = []work{
	{name: "first install", ours: applyAll, theirs: "-- apply", ratio: 2},
	{name: "plan", ours: "plan ours/blueprint.yaml -d bench --detailed-exitcode", theirs: "-- plan -detailed-exitcode", ratio: 2},
	{name: "nothing to apply", ours: applyAll, theirs: "-- apply", ratio: 2},
	{name: "one changed", ours: applyAll + " --changed", theirs: "--filter ...m000 -- apply", note: "changed", ratio: 8},
	{name: reading, ours: "deployments outputs bench --json", theirs: "-- output -json", note: "changed", ratio: 20},
	{name: "destroy", ours: "uninstall bench --auto-approve", theirs: "-- destroy", note: "changed", gone: true, ratio: 2},
}

// peerSettings are the fastest that were found to work; docs/speed.md lists the others.
const peerSettings = "run --all --non-interactive --no-color --no-tips --summary-disable --log-level error --tf-forward-stdout " +
	"--tf-path terraform --use-partial-parse-config-cache --working-dir theirs/live "

func (e estate) compare(l *lab) error {
	fmt.Print("\n| Work | terrace: wall s / CPU s / MB | Terragrunt | Wall ratio | CPU ratio | Must reach |\n|---|---|---|---|---|---|\n")
	var written map[string]string
	for _, w := range works {
		// A file that stays the same is not touched, or Terragrunt would copy its source again.
		changed := e.files(l, w.note)
		maps.DeleteFunc(changed, func(name, text string) bool { return written[name] == text })
		if err := l.write(changed); err != nil {
			return err
		}
		written = e.files(l, w.note)
		ours, err := e.race(l, w)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		if e.wait > 0 {
			return e.judgeWaiting(l, ours) // only creating waits
		}
	}
	return nil
}

func (e estate) race(l *lab, w work) (cost, error) {
	ours, err := l.ours(strings.Fields(w.ours)...)
	if err != nil {
		return ours, err
	}
	built, err := e.result(l, "ours", w, ours)
	if err != nil || l.alone {
		fmt.Printf("| %s | %s | | | | |\n", w.name, ours)
		return ours, err
	}
	theirs, err := measure(l.command(filepath.Join(l.tools, "bin", "terragrunt"), strings.Fields(peerSettings+l.peerFlags+" "+w.theirs)...))
	if err != nil {
		return ours, err
	}
	if peerBuilt, err := e.result(l, "theirs", w, theirs); err != nil || !slices.Equal(built, peerBuilt) {
		return ours, errors.Join(err, fmt.Errorf("terrace gave %q, but Terragrunt %q", built, peerBuilt))
	}
	wall, cpu := theirs.wall.Seconds()/ours.wall.Seconds(), theirs.cpu.Seconds()/ours.cpu.Seconds()
	if e.size != 30 || e.wait > 0 {
		w.ratio = 1
	}
	fmt.Printf("| %s | %s | %s | %.1f | %.1f | %s |\n", w.name, ours, theirs, wall, cpu, verdict(fmt.Sprint(w.ratio, "x"), min(wall, cpu) >= w.ratio))
	return ours, nil
}

var outputValue = regexp.MustCompile(`"m\d+-\d+"`)

// result returns one text for each module: the output that a tool has read, or else the file that it has built.
func (e estate) result(l *lab, side string, w work, c cost) ([]string, error) {
	var texts []string
	if w.name == reading {
		texts = slices.Sorted(slices.Values(outputValue.FindAllString(string(c.stdout), -1)))
	} else {
		built := os.DirFS(l.path("built/" + side))
		names, _ := fs.Glob(built, "*") // the pattern is sound
		for _, name := range names {
			text, err := fs.ReadFile(built, name)
			if err != nil {
				return nil, err
			}
			texts = append(texts, string(text))
		}
	}
	switch {
	case w.gone && len(texts) > 0, !w.gone && len(texts) != e.size:
		return nil, fmt.Errorf("%s has results for %d of %d modules", side, len(texts), e.size)
	case !w.gone && w.name != reading && !strings.Contains(texts[0], w.note):
		return nil, fmt.Errorf("%s has not applied the change", side)
	}
	return texts, nil
}

// judgeWaiting holds an install against its critical path. A link's overhead is
// what a like module takes in a chain, with no wait.
func (e estate) judgeWaiting(l *lab, install cost) error {
	quick := estate{size: 3, upstream: chain, wait: time.Millisecond}
	if err := errors.Join(os.RemoveAll(l.path("home")), l.write(quick.files(l, ""))); err != nil {
		return err
	}
	c, err := l.ours(strings.Fields(applyAll)...)
	if err != nil {
		return err
	}
	links := e.depth()
	path, overhead := time.Duration(links)*e.wait, c.wall/time.Duration(quick.size)
	allowed := path + path/10 + time.Duration(links)*overhead
	fmt.Printf("\nThe critical path is %s, of %d links; one module's overhead is %.2f s; the install took %.2f s. %s\n",
		path, links, overhead.Seconds(), install.wall.Seconds(), verdict(fmt.Sprintf("At most %.2f s", allowed.Seconds()), install.wall <= allowed))
	return nil
}
