package harness

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// Process is a desk or a signer, over all its starts.
type Process struct {
	desk          *Desk
	name, logPath string
	running       *exec.Cmd
	exited        chan struct{}
}

func newProcess(d *Desk, name string) *Process {
	tb := d.tb
	p := &Process{desk: d, name: name, logPath: filepath.Join(tb.TempDir(), name+".log")}
	tb.Cleanup(func() {
		if p.Kill(); tb.Failed() {
			log := p.Log()
			tb.Logf("the %s's log ends:\n%s", name, log[max(len(log)-4000, 0):])
		}
	})
	return p
}

// launch starts the process and waits until it is ready.
func (p *Process) launch(ready func() bool, args ...string) {
	tb := p.desk.tb
	tb.Helper()
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	p.desk.must(err)
	defer log.Close()
	running, exited := p.desk.command(context.Background(), args...), make(chan struct{})
	running.Stdout, running.Stderr = log, log
	p.desk.must(running.Start())
	p.running, p.exited = running, exited
	go func() {
		_ = running.Wait() // ProcessState holds the outcome
		close(exited)
	}()
	for deadline := time.After(Patience); !ready(); {
		select {
		case <-exited:
			tb.Fatalf("the %s ended at its start: %v", p.name, running.ProcessState)
		case <-deadline:
			tb.Fatalf("the %s did not start in time", p.name)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Kill ends the process as kill -9 does, and waits until it has gone.
func (p *Process) Kill() {
	if p.running != nil {
		_ = p.running.Process.Kill() // it may have ended already
		<-p.exited
	}
}

// Stop asks the process to shut down, and fails the test unless it does so cleanly. Windows has no
// such signal, so there it kills.
func (p *Process) Stop() {
	tb := p.desk.tb
	tb.Helper()
	if runtime.GOOS == "windows" {
		p.Kill()
		return
	}
	p.desk.must(p.running.Process.Signal(syscall.SIGTERM))
	select {
	case <-p.exited:
	case <-time.After(Patience):
		tb.Fatalf("the %s did not stop in time", p.name)
	}
	if !p.running.ProcessState.Success() {
		tb.Fatalf("the %s stopped with %v", p.name, p.running.ProcessState)
	}
}

// Log is everything that the process has printed, over all its starts.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logPath) // empty before the first start
	return string(log)
}
