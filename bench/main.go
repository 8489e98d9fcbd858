// Bench measures terrace: against Terragrunt on the same modules, and alone on
// work that needs no Terraform. It prints Markdown tables; docs/speed.md has the method.
//
//	make bench BENCH='-rows layers-30 -rounds 3'
//
// It needs Linux, where it can count the processes that detach themselves.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
)

// row is one selectable measurement.
type row struct {
	name string
	run  func(*lab) error
}

func main() {
	if os.Getenv(burnVariable) != "" {
		burn()
		return
	}
	var base lab
	rows := flag.String("rows", "", "measure the rows whose names match this `pattern`")
	rounds := flag.Int("rounds", 1, "measure each row this many times")
	list := flag.Bool("list", false, "name the rows, and measure nothing")
	flag.StringVar(&base.terrace, "terrace", "bin/terrace", "the `binary` to measure")
	flag.StringVar(&base.tools, "tools", ".tools/bench", "the `directory` that tools/fetch has filled")
	flag.StringVar(&base.peerFlags, "terragrunt-flags", "", "further `flags` for terragrunt run")
	flag.BoolVar(&base.alone, "alone", false, "leave Terragrunt out")
	flag.BoolVar(&base.keep, "keep", false, "keep the generated files")
	flag.Parse()
	if err := measureRows(base, *rows, *rounds, *list); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func measureRows(base lab, pattern string, rounds int, onlyList bool) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	var terraceErr, toolsErr error
	base.terrace, terraceErr = filepath.Abs(base.terrace)
	base.tools, toolsErr = filepath.Abs(base.tools)
	if err := errors.Join(terraceErr, toolsErr, checkAccounting()); err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	matched := false
	for _, r := range append(engineRows(), estateRows()...) {
		if !wanted.MatchString(r.name) {
			continue
		}
		matched = true
		fmt.Printf("\n## %s\n", r.name)
		for round := 0; round < rounds && !onlyList; round++ {
			if err := base.run(r); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
		}
	}
	if !matched {
		return fmt.Errorf("no row matches %q; -list names them", pattern)
	}
	return nil
}

// verdict spells whether a figure has reached its target.
func verdict(target string, reached bool) string {
	if reached {
		return target + ": reached"
	}
	return target + ": MISSED"
}
