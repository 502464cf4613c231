package stack

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

const stopGrace = 5 * time.Second

// Process is a program that Start started. Its methods are safe for concurrent
// use. It has its own process group, so Ctrl-C reaches only the parent, which
// can then stop its children in order.
type Process struct {
	cmd    *exec.Cmd
	output output
	done   chan struct{}
	err    error // set before done is closed
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends sig to the process.
func (p *Process) Signal(sig os.Signal) error { return p.cmd.Process.Signal(sig) }

// Output returns the last few MiB of standard output and error, interleaved.
func (p *Process) Output() string { return p.output.String() }

// Done is closed once the process has exited and its files are gone.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err says how the process exited. It is nil while the process runs, and after
// an exit with status 0.
func (p *Process) Err() error {
	if !p.exited() {
		return nil
	}
	return p.err
}

// Stop asks the process to exit, kills it if it has not after a few seconds,
// and waits for it. It does nothing to a process that has exited.
func (p *Process) Stop() { p.StopWithin(stopGrace) }

// StopWithin is Stop with another time to wait.
func (p *Process) StopWithin(grace time.Duration) {
	p.signalGroup(syscall.SIGTERM)
	p.signalGroup(syscall.SIGCONT) // a stopped process would not see the first
	select {
	case <-p.done:
	case <-time.After(grace):
		p.Kill()
	}
}

// Kill ends the process at once, as a crash would, and waits for it.
func (p *Process) Kill() {
	p.signalGroup(syscall.SIGKILL)
	<-p.done
}

// supervise starts the process, reports on started, and calls cleanUp when
// nothing of the process is left.
func (p *Process) supervise(started chan<- error, cleanUp func()) {
	// Linux sends the parent-death signal when the thread that forked exits, and
	// Go ends the thread of any goroutine that returns while locked to it. Holding
	// the thread keeps other goroutines off it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.done)
	defer cleanUp()

	err := p.cmd.Start()
	started <- err
	if err != nil {
		return
	}
	p.err = p.cmd.Wait()
	p.signalGroup(syscall.SIGKILL) // its own children
}

func (p *Process) signalGroup(sig syscall.Signal) {
	// Once the process has exited, its id may be another's.
	if !p.exited() {
		_ = syscall.Kill(-p.Pid(), sig) // fails only if the group is gone
	}
}

func (p *Process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}
