package supervisor

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

const (
	killDelay = 5 * time.Second
	// terminalDelay lets a Ctrl-C, which the command got too, arrive before the
	// engine's order is taken as news.
	terminalDelay = 200 * time.Millisecond
	// handInLimit is how long an orphan that is cut off from a shared store goes on trying to reach it.
	handInLimit = time.Hour
)

// Main is the supervisor process. It calls open only if there is something to save.
func Main(open func(address string) (plugins.Keeper, error)) int {
	args := os.Args[1:]
	if version := os.Getenv(versionVariable); version != "" && slices.Equal(args, []string{"version", "-json"}) {
		fmt.Printf("{\"terraform_version\": %q}\n", version)
		return 0
	}
	// Caught and not ignored, since the command would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP, syscall.SIGQUIT)
	s := &supervision{signals: make(chan os.Signal, 1), outcome: Outcome{ExitCode: -1}}
	signal.Notify(s.signals, syscall.SIGINT, syscall.SIGTERM)
	s.keeper = sync.OnceValues(func() (plugins.Keeper, error) { return open(s.job.Keeper) })

	if err := s.run(args); err != nil {
		s.outcome.Failure = err.Error()
	}
	report, _ := json.Marshal(s.outcome) // numbers and strings always encode
	fmt.Fprintf(os.Stderr, "\n%s%s\n", outcomePrefix, report)
	if s.outcome.ExitCode != 0 {
		return 1
	}
	return 0
}

type supervision struct {
	job     Job
	orders  chan byte
	signals chan os.Signal
	keeper  workdir.OpenKeeper
	outcome Outcome
	// cutOff is closed if a shared store has been out of reach for long.
	cutOff <-chan struct{}
}

func (s *supervision) run(args []string) error {
	if err := s.receive(); err != nil {
		return fmt.Errorf("cannot read the command to supervise: %w", err)
	}
	lock, err := s.job.Work.Lock()
	if err != nil {
		return err
	}
	defer lock.Release()
	// Another run may have taken the directory over since our engine died.
	if s.orphaned() {
		return nil
	}
	var leave func()
	if s.cutOff, leave, err = s.job.Work.TakeCustody(s.keeper); err != nil {
		return err
	}
	defer leave()
	runErr := s.execute(args, lock)
	err = s.settle()
	switch {
	case s.job.Work.Unsettled():
		return runErr // the engine, or the next run, tries again and reports
	case err == nil && s.orphaned():
		return s.job.Work.Remove()
	}
	return errors.Join(runErr, err)
}

// settle tries again only if nobody else is left to: the node can run nowhere until its state is in.
func (s *supervision) settle() error {
	for began := time.Now(); ; {
		err := s.job.Work.Settle(s.keeper, s.outcome.ExitCode >= 0)
		if !s.job.Work.Unsettled() || !s.orphaned() || time.Since(began) > handInLimit {
			return err
		}
		select {
		case <-s.cutOff:
		default:
			return err
		}
		select {
		case <-s.signals:
			return err
		case <-time.After(time.Second):
		}
	}
}

func (s *supervision) orphaned() bool { return os.Getppid() != s.job.Engine }

// receive reads the job, and goes on reading orders.
func (s *supervision) receive() error {
	// Opened without blocking, in case the engine is gone already.
	fd, err := syscall.Open(os.Getenv(pipeVariable), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if err := syscall.SetNonblock(fd, false); err != nil {
		return err
	}
	pipe := bufio.NewReader(os.NewFile(uintptr(fd), "orders"))
	line, err := pipe.ReadBytes('\n')
	if err != nil {
		return err
	}
	s.orders = make(chan byte)
	go func() {
		for order, err := pipe.ReadByte(); err == nil; order, err = pipe.ReadByte() {
			s.orders <- order
		}
	}()
	return json.Unmarshal(line, &s.job)
}

func (s *supervision) execute(args []string, lock *workdir.Lock) error {
	cmd := exec.Command(s.job.Binary, s.job.arguments(args)...)
	cmd.Env = s.job.Env
	// The command keeps the lock should we be killed.
	cmd.ExtraFiles = []*os.File{lock.File()}
	if s.job.Lifeline != "" {
		lifeline, err := os.OpenFile(s.job.Lifeline, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return fmt.Errorf("cannot reach the providers that were kept running: %w", err)
		}
		defer lifeline.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, lifeline)
	}
	followers, err := s.connect(cmd)
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	lock.Sign(cmd.Process.Pid)

	ended := make(chan struct{})
	var watchers sync.WaitGroup
	for _, f := range followers {
		watchers.Go(func() { f.follow(ended) })
	}
	watchers.Go(func() { s.job.Work.Checkpoint(s.keeper, ended) })
	watchers.Go(func() { s.obey(cmd.Process.Pid, ended) })
	_ = cmd.Wait() // the exit code says it all
	close(ended)
	watchers.Wait()
	s.outcome.ExitCode = cmd.ProcessState.ExitCode()
	return nil
}

// connect gives the command its streams. They are files and not pipes, so that
// it neither dies of our death nor waits for a reader.
func (s *supervision) connect(cmd *exec.Cmd) ([]*follower, error) {
	if s.job.Terminal {
		streams := make([]*os.File, 3)
		for at := range streams {
			syscall.CloseOnExec(3 + at)
			streams[at] = os.NewFile(uintptr(3+at), "terminal")
		}
		cmd.Stdin, cmd.Stdout, cmd.Stderr = streams[0], streams[1], streams[2]
		return nil, nil
	}
	stdout, err := s.job.Work.CreateOutput(s.job.Journal)
	if err != nil {
		return nil, err
	}
	stderr, err := s.job.Work.CreateOutput(false)
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return []*follower{{from: stdout, to: os.Stdout, sync: s.job.Journal}, {from: stderr, to: os.Stderr}}, nil
}

// obey interrupts the command at most once, since a second interrupt makes
// Terraform abandon its state, and kills it when told to.
func (s *supervision) obey(pid int, ended <-chan struct{}) {
	group, delay := -pid, time.Duration(0)
	if s.job.Terminal {
		group, delay = pid, terminalDelay
	}
	var interrupt, kill <-chan time.Time
	interrupted, cutOff := false, s.cutOff
	for {
		select {
		case <-cutOff:
			cutOff, interrupt = nil, time.After(delay)
		case received := <-s.signals:
			interrupted = interrupted || s.job.Terminal && received == syscall.SIGINT
			interrupt = time.After(delay)
		case order := <-s.orders:
			if order == orderInterrupt {
				interrupt = time.After(delay)
			} else {
				send(group, syscall.SIGTERM)
				interrupted, kill = true, time.After(killDelay)
			}
		case <-interrupt:
			if !interrupted {
				send(pid, syscall.SIGINT)
			}
			interrupted = true
		case <-kill:
			send(group, syscall.SIGKILL)
		case <-ended:
			if kill != nil && !s.job.Terminal {
				send(group, syscall.SIGKILL)
			}
			return
		}
	}
}

func send(pid int, sig syscall.Signal) {
	_ = syscall.Kill(pid, sig) // it fails only if the process has just ended
}
