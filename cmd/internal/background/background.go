// Package background runs this program again as a process that outlives its terminal, and stops it later.
package background

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mandate-desk/mandate/domain"
)

const (
	patience = 2 * time.Minute // for a start or a stop
	poll     = 50 * time.Millisecond
)

// Process is known by the files NAME.log, NAME.pid and NAME.lock in a folder. The lock lasts exactly
// as long as the process, so a process id that was left behind is never signalled.
type Process struct{ Dir, Name string }

func (p Process) file(extension string) string { return filepath.Join(p.Dir, p.Name+"."+extension) }

// Log is the file that takes the process's output.
func (p Process) Log() string { return p.file("log") }

// Start runs the program with input on its standard input, and waits until it is ready. The program must call Claim.
func (p Process) Start(ctx context.Context, input string, ready func() bool, args ...string) error {
	// A caller that was interrupted may have started one a moment ago.
	var isReady bool
	if err := p.await(ctx, "start", func() bool { isReady = ready(); return isReady || !p.Running() }); err != nil || isReady {
		return err
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(p.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	earlier, err := log.Stat()
	if err != nil {
		return err
	}
	ctx, ended := context.WithCancelCause(ctx)
	defer ended(nil)
	command := exec.Command(executable, args...)
	command.Stdin, command.Stdout, command.Stderr, command.SysProcAttr = strings.NewReader(input), log, log, detached()
	if err := command.Start(); err != nil {
		return err
	}
	go func() {
		_ = command.Wait() // its own words say more
		if !p.Running() {
			ended(domain.Errorf(domain.WrongState, "the %s did not start: %s", p.Name, p.lastWords(earlier.Size())))
		}
	}()
	return p.await(ctx, "start", ready)
}

func (p Process) lastWords(offset int64) string {
	log, err := os.Open(p.Log())
	if err != nil {
		return err.Error()
	}
	defer log.Close()
	words := make([]byte, 2048)
	n, _ := log.ReadAt(words, offset) // it ends early
	return strings.TrimPrefix(strings.TrimSpace(string(words[:n])), "mandate: ")
}

// Claim marks the calling process as this one, until release is called or it ends.
func (p Process) Claim(ctx context.Context) (release func() error, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second) // Running takes the lock for an instant
	defer cancel()
	if err := os.MkdirAll(p.Dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(p.file("lock"))
	if _, err := lock.TryLockContext(ctx, poll); errors.Is(err, context.DeadlineExceeded) {
		return nil, domain.Errorf(domain.WrongState, "another %s is running on %s", p.Name, p.Dir)
	} else if err != nil {
		return nil, err
	}
	if err := os.WriteFile(p.file("pid"), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() error { return errors.Join(os.Remove(p.file("pid")), lock.Close()) }, nil
}

// Running reports whether a process holds the claim.
func (p Process) Running() bool {
	lock := flock.New(p.file("lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryLock()
	return err == nil && !free
}

// Stop ends the process, waits until it has gone, and reports whether there was one.
func (p Process) Stop(ctx context.Context) (bool, error) {
	if !p.Running() {
		return false, nil
	}
	text, err := os.ReadFile(p.file("pid"))
	if err != nil {
		return true, err
	}
	id, err := strconv.Atoi(string(text))
	if err != nil || id < 1 {
		return true, fmt.Errorf("%s holds no process id", p.file("pid"))
	}
	process, err := os.FindProcess(id)
	if err == nil {
		err = process.Signal(stopSignal)
	}
	if err != nil {
		return true, fmt.Errorf("stopping the %s: %w", p.Name, err)
	}
	return true, p.await(ctx, "stop", func() bool { return !p.Running() })
}

func (p Process) await(ctx context.Context, verb string, done func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, domain.Errorf(domain.WrongState, "the %s did not %s in time: see %s", p.Name, verb, p.Log()))
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(poll):
		}
	}
	return nil
}
