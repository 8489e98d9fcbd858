// Package kept keeps one module's providers running from one Terraform command
// to the next, since Terraform would start each several times for every command.
//
// A provider's process holds one configuration, so the caller names only those
// that provably have no more. Whatever cannot be kept, for any reason, is left
// for Terraform to start, and to report on. Kept or not, providers are what
// takes a run's memory, so a command that loads them waits for a [Budget].
package kept

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/terrace/terrace/plugins/terraform/providers"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// Switch is the environment variable that, set to "false" or "0", leaves everything to Terraform.
const Switch = "TERRACE_KEEP_PROVIDERS"

const (
	reattachVariable = "TF_REATTACH_PROVIDERS"
	// idleLimit is how long providers with no command hold memory that others wait for.
	idleLimit = 2 * time.Second
)

// Pool holds what one execution has learnt of providers' programs.
type Pool struct {
	Verifier providers.Verifier
	// unfit holds the addresses of those that did not start as asked.
	unfit sync.Map
}

// Providers are those of one initialised root module, which runs one command
// at a time. A nil *Providers keeps nothing.
type Providers struct {
	Pool   *Pool
	Budget *Budget
	// Work holds the root module, whose path is Root.
	Work workdir.Dir
	Root string
	// Off is set if nothing may be kept, nor any command's environment changed.
	Off bool
	// Single reports whether the provider of an address has one configuration, and so may be kept.
	Single func(address string) bool
	// Provisions is set if an apply runs programs. They inherit its environment, and a
	// Terraform among them would configure our providers anew, so that apply gets none.
	Provisions bool
	// StateSize returns the length of the module's state.
	StateSize func() int
	// Note is told of each provider that starts.
	Note func(message string)

	// mu guards the rest, which is set while the providers run. idle is set between commands.
	mu        sync.Mutex
	idle      *time.Timer
	reserved  int64
	withheld  bool
	env       []string
	attached  Attachment
	watchdog  *watchdog
	processes []*process
}

// Attachment is what a command needs to use the providers.
type Attachment struct {
	// Env is to be added to its environment.
	Env []string
	// Lifeline, if set, is a named pipe that it must hold open for writing.
	Lifeline string
}

// Attach waits for memory, and starts the providers for a command with an
// environment, unless they are running with the same. [Providers.Detach] must follow.
func (p *Providers) Attach(ctx context.Context, env []string, applying bool) (Attachment, error) {
	if p == nil {
		return Attachment{}, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = nil
	withheld := applying && p.Provisions
	if p.reserved > 0 && withheld == p.withheld && slices.Equal(env, p.env) && !slices.ContainsFunc(p.processes, (*process).ended) {
		return p.attached, nil
	}
	if crashes := p.stop(); crashes != "" {
		p.Note(crashes)
	}
	packages := providers.Installed(p.Root)
	var err error
	p.reserved, err = p.Budget.take(ctx, p.estimate(packages), func() { p.Note("waiting for other modules to free memory") })
	if p.env, p.withheld = slices.Clone(env), withheld; err == nil && !p.Off && !Forbidden(env) {
		p.start(ctx, slices.DeleteFunc(packages, func(found providers.Package) bool { return withheld || !p.Single(found.Address) }))
	}
	return p.attached, err
}

// Detach says that the command has ended. If the next is long in coming, as when
// a person is asked, the providers make way for any module that waits for memory.
func (p *Providers) Detach() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var idle *time.Timer
	idle = time.AfterFunc(idleLimit, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		switch {
		case p.idle != idle:
		case p.Budget.waiting.Load() > 0:
			p.stop() // a crash between commands has harmed none
		default:
			idle.Reset(idleLimit)
		}
	})
	p.idle = idle
}

// Forbidden reports whether an environment has turned the [Switch] off. It also tells a
// user who attaches providers of their own, or who wants logs, which pass through Terraform.
func Forbidden(env []string) bool {
	values := map[string]string{}
	for _, entry := range env {
		name, text, _ := strings.Cut(entry, "=")
		values[name] = text
	}
	for name, text := range values {
		if text != "" && (name == reattachVariable || strings.HasPrefix(name, "TF_LOG")) {
			return true
		}
	}
	return values[Switch] == "0" || strings.EqualFold(values[Switch], "false")
}

func (p *Providers) start(ctx context.Context, packages []providers.Package) {
	// Unasked, a provider formats every trace message for Terraform to throw away.
	p.attached.Env = append(lazyCollector(p.env, p.reserved), "TF_LOG_SDK=off")
	if len(packages) == 0 {
		return
	}
	var err error
	if p.watchdog, err = startWatchdog(p.Work, p.env); err != nil {
		p.Note("no provider is kept running: " + err.Error())
		return
	}
	started := make([]*process, len(packages))
	failures := make([]error, len(packages))
	var starting sync.WaitGroup
	for at, found := range packages {
		if _, unfit := p.Pool.unfit.Load(found.Address); !unfit {
			starting.Go(func() { started[at], failures[at] = p.launch(ctx, found) })
		}
	}
	starting.Wait()
	reattach := map[string]reattachment{}
	for at, found := range packages {
		if failures[at] != nil {
			p.Note(found.Address + " is not kept running: " + failures[at].Error())
		} else if started[at] != nil {
			p.Note("keeping " + found.Address + " running")
			p.processes, reattach[found.Address] = append(p.processes, started[at]), started[at].reattachment
		}
	}
	if len(reattach) > 0 {
		p.attached = Attachment{append(p.attached.Env, reattachEntry(reattach)), p.watchdog.path}
	}
}

func reattachEntry(byAddress map[string]reattachment) string {
	text, _ := json.Marshal(byAddress) // numbers and strings always encode
	return reattachVariable + "=" + string(text)
}

// StandIns returns what to add to an environment so that Terraform takes some providers
// for running, and neither installs nor reads them. It suits only a command that calls none.
func StandIns(addresses []string, work workdir.Dir, env []string) []string {
	absent := reattachment{Protocol: "grpc", ProtocolVersion: 5, Test: true}
	absent.Addr.Network, absent.Addr.String = "unix", work.Private("absent")
	byAddress := map[string]reattachment{}
	for _, address := range addresses {
		byAddress[address] = absent
	}
	return append(lazyCollector(env, terraformMemory), reattachEntry(byAddress))
}

// Stop ends the providers, and returns what they printed if they had crashed.
// Those of a command that has outlived its supervisor end when it does.
func (p *Providers) Stop() (crashes string) {
	if p == nil {
		return ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stop()
}

func (p *Providers) stop() (crashes string) {
	if p.idle = nil; p.reserved == 0 {
		return ""
	}
	_, inUse := p.Work.Busy()
	for _, running := range p.processes {
		if !inUse {
			running.kill()
			crashes += running.crash()
		}
		running.stderr.Close()
	}
	if p.watchdog != nil {
		p.watchdog.release(inUse)
	}
	p.Budget.free.Release(p.reserved)
	p.reserved, p.attached, p.watchdog, p.processes = 0, Attachment{}, nil, nil
	return strings.TrimSpace(crashes)
}
