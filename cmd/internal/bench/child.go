package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

const (
	// patience bounds a start, a stop or one call, even on a machine that is overloaded.
	patience = 5 * time.Minute
	// pollEvery is also the resolution of a start's time.
	pollEvery = time.Millisecond
	logTail   = 2000
)

// child is a process of the measured executable.
type child struct {
	*exec.Cmd
	name, log string
	exited    chan struct{}
}

// prepare makes a child that is yet to be started. Its number tells its profile from those of earlier starts.
func (r *run) prepare(ctx context.Context, name string, args ...string) *child {
	file := fmt.Sprintf("%03d-%s", len(r.children), name)
	if r.ProfileDir != "" {
		args = append(args, "--cpuprofile", filepath.Join(r.ProfileDir, file+".pprof"))
	}
	c := &child{Cmd: exec.CommandContext(ctx, r.executable, args...), name: name, log: r.folder(file + ".log"), exited: make(chan struct{})}
	r.children = append(r.children, c)
	return c
}

// start sends the log to a file, since reading a pipe would take time from the load.
func (c *child) start() error {
	log, err := os.Create(c.log)
	if err != nil {
		return err
	}
	defer log.Close()
	c.Stderr = log
	if err := c.Start(); err != nil {
		return err
	}
	go func() {
		_ = c.Wait() // ProcessState holds the outcome
		close(c.exited)
	}()
	return nil
}

// await repeats a call until it succeeds.
func (c *child) await(call func() error) error {
	for deadline := time.Now().Add(patience); ; {
		err := call()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%s does not answer: %w", c.name, err)
		}
		select {
		case <-c.exited:
			return c.failure()
		case <-time.After(pollEvery):
		}
	}
}

// finish runs a command to its end.
func (c *child) finish() error {
	if err := c.start(); err != nil {
		return err
	}
	return c.outcome()
}

func (c *child) outcome() error {
	if <-c.exited; !c.ProcessState.Success() {
		return c.failure()
	}
	return nil
}

func (c *child) failure() error {
	log, _ := os.ReadFile(c.log) // the status alone still says something
	return fmt.Errorf("%s ended with %v:\n%s", c.name, c.ProcessState, log[max(0, len(log)-logTail):])
}

// stop lets the process close its files and write its profile. Windows has no signal for that.
func (c *child) stop() error {
	if runtime.GOOS == "windows" {
		c.kill()
		return nil
	}
	_ = c.Process.Signal(syscall.SIGTERM) // if it has ended already, the outcome says how
	defer time.AfterFunc(patience, c.kill).Stop()
	return c.outcome()
}

func (c *child) kill() {
	if c.Process != nil {
		_ = c.Process.Kill() // it may have ended already
		<-c.exited
	}
}
