package display

import (
	"bufio"
	"context"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// Mode is what a [Watcher] puts on standard output.
type Mode int

// The modes.
const (
	// Narrate shows a live view and logs on a terminal, and labelled lines in a pipe.
	Narrate Mode = iota
	// Await shows only the live view and announcements, since the result is the point.
	Await
	// Events writes each event as JSON.
	Events
	// Silent leaves standard output to the result. Warnings and announcements go to standard error.
	Silent
)

// Watcher shows a run as it goes, and asks its questions.
type Watcher struct {
	Out, Err *Screen
	In       *os.File
	Mode     Mode
	// NoLogs hides log messages, and Verbose adds the debugging ones.
	NoLogs, Verbose bool
	// Comment, if set, collects the warnings.
	Comment *Comment

	mu     sync.Mutex
	origin Origin
	live   *live
	// held is what happens while a question is on the screen, to be shown after it.
	held    []func()
	asking  bool
	answers chan string
}

// CanAsk reports whether a person is there to answer.
func (w *Watcher) CanAsk() bool {
	return term.IsTerminal(int(w.In.Fd())) && term.IsTerminal(int(w.askOn().file.Fd()))
}

func (w *Watcher) askOn() *Screen {
	if w.Out.terminal && (w.Mode == Narrate || w.Mode == Await) {
		return w.Out
	}
	return w.Err
}

// Observer connects the watcher to a run. Call [Watcher.Close] when that has ended.
func (w *Watcher) Observer() run.Observer {
	observer := run.Observer{Begin: w.begin, Event: func(event store.Event) { w.show(func() { w.event(event) }) }}
	if w.Out.terminal && (w.Mode == Narrate || w.Mode == Await) {
		w.live = startLive(w.Out, w.redraw)
		observer.Progress = w.progress
	}
	if w.CanAsk() {
		observer.Ask = w.ask
	}
	return observer
}

// Close takes the live view off the screen.
func (w *Watcher) Close() {
	if w.live != nil {
		w.live.stop()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.live.erase()
	}
}

func (w *Watcher) begin(x store.Execution) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.live != nil {
		w.live.clear()
	}
	w.origin = Origin{BlueprintID: x.BlueprintID, DeploymentID: x.DeploymentID, ExecutionID: x.ID, WorkflowID: x.WorkflowID}
}

func (w *Watcher) progress(p run.Progress) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.live.update(p)
}

func (w *Watcher) redraw() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.asking {
		w.live.draw()
	}
}

// show writes above the live view, or after the question that is being asked.
func (w *Watcher) show(write func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.asking {
		w.held = append(w.held, write)
		return
	}
	write()
}

// Tell puts a message from the program itself on standard error.
func (w *Watcher) Tell(message string) {
	w.show(func() {
		w.live.erase()
		w.Err.Linef("%s", w.Err.paint(yellow, Clean(message)))
	})
}

func (w *Watcher) event(event store.Event) {
	isLog := event.Kind == ""
	warning := isLog && event.Level == string(plugins.Warn)
	if w.live != nil {
		w.live.note(event)
	}
	if warning && w.Comment != nil {
		w.Comment.Warnings = append(w.Comment.Warnings, Warning{w.origin.DeploymentID, event.NodeID, event.Message})
	}
	switch {
	case isLog && event.Level == string(plugins.Trace):
		w.live.erase()
		w.Err.Linef("%s", indent(event.Message, Clean(event.NodeID)+" │ "))
	case isLog && event.InstanceID != "" && (w.NoLogs || event.Level == string(plugins.Debug) && !w.Verbose):
	case w.Mode == Events && w.origin.ExecutionID != "":
		w.Out.EventJSON(w.origin, event)
	case isLog && event.InstanceID == "":
		w.live.erase()
		w.Err.Linef("%s %s", w.Err.paint(yellow, "warning:"), Clean(event.Message))
	case event.Kind == run.WorkflowStage && (w.Mode == Silent || w.Mode == Events):
		w.Err.Linef("%s", Clean(event.Message))
	case event.Kind == run.WorkflowStage:
		w.live.erase()
		w.Out.Linef("%s", Clean(event.Message))
	case w.Mode == Narrate && w.live == nil:
		w.Out.EventText(w.origin, brief(event))
	case w.Mode == Narrate && (isLog || event.Kind == run.TaskRescheduled):
		w.live.erase()
		w.Out.Linef("%s", indent(event.Message, w.Out.paint(levelStyle(event), Clean(event.NodeID)+" │ ")))
	case warning:
		w.live.erase()
		w.Err.Linef("%s", indent(event.Message, w.Err.paint(yellow, "warning: ")+Clean(event.NodeID)+": "))
	}
}

func levelStyle(event store.Event) style {
	switch plugins.Level(event.Level) {
	case plugins.Failure:
		return red
	case plugins.Warn, "":
		return yellow
	}
	return faint
}

func (w *Watcher) ask(ctx context.Context, question run.Question) (bool, error) {
	w.mu.Lock()
	w.asking = true
	deploymentID := w.origin.DeploymentID
	w.live.erase()
	w.mu.Unlock()
	defer w.resume()

	screen := w.askOn()
	screen.Linef("")
	screen.tree(question.Nodes, true)
	for {
		screen.Print("\n" + screen.prompt(deploymentID, question) + " [y/N] ")
		answer, answered := w.answer(ctx)
		if !answered {
			screen.Linef("")
			return false, nil
		}
		switch strings.ToLower(strings.TrimSpace(answer)) {
		case "y", "yes":
			return true, nil
		case "", "n", "no":
			return false, nil
		}
	}
}

// answer reads a line only when one is wanted. A read that an interrupt leaves behind serves the next question.
func (w *Watcher) answer(ctx context.Context) (string, bool) {
	if w.answers == nil {
		w.answers = make(chan string, 1)
		go func(answers chan<- string) {
			defer close(answers)
			// A terminal gives one line per read, so the buffer keeps nothing back.
			if line, err := bufio.NewReader(w.In).ReadString('\n'); err == nil {
				answers <- line
			}
		}(w.answers)
	}
	select {
	case line, ok := <-w.answers:
		w.answers = nil
		return line, ok
	case <-ctx.Done():
		return "", false
	}
}

func (w *Watcher) resume() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, write := range w.held {
		write()
	}
	w.asking, w.held = false, nil
}
