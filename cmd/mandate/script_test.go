package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/httpapi/client"
	"github.com/mandate-desk/mandate/mcpserver/agent"
)

// scriptPatience bounds every wait. It is generous because test machines are often overloaded.
const scriptPatience = 2 * time.Minute

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"mandate": func() {
		keyCost = ownerkey.Weak
		main()
	}})
}

// TestScripts runs testdata/*.txt against the real program. A script starts with MANDATE_DATA set
// to a new folder, with the addresses SUPPLIER, PRINTER and STRANGER, and with these commands:
//
//	desk start|stop|kill       run `mandate serve` on a free port, wait for it, and set URL
//	mcp TOKEN TOOL [JSON]      call a tool as an agent; the result is stdout, an error is stderr
//	capture NAME PATH          set a variable from the JSON in stdout, by a path such as items.0.id
//	expect PATH VALUE          compare a value of the JSON in stdout
//	exits STATUS ARGS...       run mandate, and require that exit status
//	eventually REGEXP ARGS...  run mandate until its stdout matches
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("MANDATE_DATA", filepath.Join(env.WorkDir, "data"))
			env.Setenv("SUPPLIER", "0x"+strings.Repeat("1", 40))
			env.Setenv("PRINTER", "0x"+strings.Repeat("2", 40))
			env.Setenv("STRANGER", "0x"+strings.Repeat("3", 40))
			env.Values[scriptDesk{}] = &scriptDesk{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"desk": scriptCommand(1, deskScript), "capture": scriptCommand(2, captureScript), "expect": scriptCommand(2, expectScript),
			"exits": scriptCommand(1, exitsScript), "eventually": scriptCommand(2, eventuallyScript), "mcp": mcpScript,
		},
	})
}

func scriptCommand(least int, work func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("this command takes no ! and at least %d arguments", least)
		}
		work(ts, args)
	}
}

// scriptDesk is the `mandate serve` of one script.
type scriptDesk struct {
	process *exec.Cmd
	exited  chan struct{}
}

func deskScript(ts *testscript.TestScript, args []string) {
	d, _ := ts.Value(scriptDesk{}).(*scriptDesk)
	switch {
	case args[0] == "start":
		d.start(ts)
	case args[0] == "kill" || args[0] == "stop" && runtime.GOOS == "windows":
		ts.Check(d.process.Process.Kill())
		<-d.exited
	case args[0] == "stop":
		ts.Check(d.process.Process.Signal(syscall.SIGTERM))
		if <-d.exited; !d.process.ProcessState.Success() {
			ts.Fatalf("the desk stopped with %v:\n%s", d.process.ProcessState, d.process.Stderr)
		}
	default:
		ts.Fatalf("write desk start, stop or kill")
	}
}

func (d *scriptDesk) start(ts *testscript.TestScript) {
	dir := ts.MkAbs(ts.Getenv("MANDATE_DATA"))
	announced := func() []byte {
		data, _ := os.ReadFile(filepath.Join(dir, "desk.json")) // empty until a desk has started
		return data
	}
	stale := announced()
	process, exited := exec.Command("mandate", "serve", "--data", dir, "--listen", "127.0.0.1:0"), make(chan struct{})
	process.Stderr = &bytes.Buffer{}
	ts.Check(process.Start())
	d.process, d.exited = process, exited
	go func() {
		_ = process.Wait() // ProcessState holds the outcome
		close(exited)
	}()
	ts.Defer(func() {
		_ = process.Process.Kill() // it may have ended already
		<-exited
	})
	waitInScript(ts, "the desk to start", func() bool {
		select {
		case <-exited:
			ts.Fatalf("the desk ended at its start:\n%s", process.Stderr)
		default:
		}
		now := announced()
		return len(now) > 0 && !bytes.Equal(now, stale)
	})
	api, err := client.Connect(dir)
	ts.Check(err)
	ts.Setenv("URL", api.URL())
}

func waitInScript(ts *testscript.TestScript, what string, done func() bool) {
	for deadline := time.Now().Add(scriptPatience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting for %s", what)
		}
	}
}

func mcpScript(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) < 2 {
		ts.Fatalf("write mcp TOKEN TOOL [JSON]")
	}
	caller, err := agent.New(ts.Getenv("URL"), args[0])
	ts.Check(err)
	defer caller.Close()
	ctx, cancel := context.WithTimeout(context.Background(), scriptPatience)
	defer cancel()
	result, err := caller.Call(ctx, args[1], json.RawMessage(strings.Join(args[2:], " ")))
	fmt.Fprintf(ts.Stdout(), "%s\n", result)
	if err != nil {
		ts.Check(writeJSON(ts.Stderr(), domain.AsError(err)))
	}
	if negated != (err != nil) {
		ts.Fatalf("the call's error is %v", err)
	}
}

// stdoutValue reads a member of the JSON in stdout. A string comes without its quotes.
func stdoutValue(ts *testscript.TestScript, path string) string {
	value := json.RawMessage(ts.ReadFile("stdout"))
	for name := range strings.SplitSeq(path, ".") {
		var (
			members map[string]json.RawMessage
			items   []json.RawMessage
		)
		if i, err := strconv.Atoi(name); err == nil && json.Unmarshal(value, &items) == nil && i < len(items) {
			value = items[i]
		} else if json.Unmarshal(value, &members) == nil && members[name] != nil {
			value = members[name]
		} else {
			ts.Fatalf("stdout has no %s", path)
		}
	}
	text := string(value)
	_ = json.Unmarshal(value, &text) // anything but a string stays as it is written
	return text
}

func captureScript(ts *testscript.TestScript, args []string) {
	ts.Setenv(args[0], stdoutValue(ts, args[1]))
}

func expectScript(ts *testscript.TestScript, args []string) {
	if got := stdoutValue(ts, args[0]); got != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], got, args[1])
	}
}

func exitsScript(ts *testscript.TestScript, args []string) {
	status, err := 0, ts.Exec("mandate", args[1:]...)
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		status, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d, want %s", status, args[0])
	}
}

func eventuallyScript(ts *testscript.TestScript, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	waitInScript(ts, args[0], func() bool {
		return ts.Exec("mandate", args[1:]...) == nil && pattern.MatchString(ts.ReadFile("stdout"))
	})
}
