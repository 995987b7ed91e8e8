// Command mandate-devnet runs a private chain on two geth nodes, and demos that pay on it. It is a
// program of its own so that no Ethereum node is linked into the one that holds keys.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/domain"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// cli is what the commands share.
type cli struct {
	out, log io.Writer
	json     bool
	chain    chainFlags
	started  bool // the usage was accepted
}

// run returns the exit status: 1 for a failure and 2 for bad usage.
func run(ctx context.Context, args []string, out, log io.Writer) int {
	c := &cli{out: out, log: log}
	root := c.serveCommand()
	root.SilenceErrors, root.SilenceUsage, root.CompletionOptions.DisableDefaultCmd = true, true, true
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print the result as one line of JSON")
	c.chain.declare(root)
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		err := c.chain.check()
		c.started = err == nil
		return err
	}
	root.AddCommand(c.demoCommand())
	root.SetArgs(append([]string{}, args...)) // with nil, cobra would read os.Args
	root.SetOut(out)
	root.SetErr(log)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	status := 1
	if !c.started {
		status, err = 2, domain.Invalidf("%v; see mandate-devnet --help", err)
	} else if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if c.json {
		_ = json.NewEncoder(log).Encode(domain.AsError(err)) // there is nowhere left to report a failure
	} else {
		fmt.Fprintln(log, "mandate-devnet:", err)
	}
	return status
}

// say prints a line for people, unless the output is JSON.
func (c *cli) say(format string, args ...any) {
	if !c.json {
		fmt.Fprintf(c.out, format+"\n", args...)
	}
}

// report prints a result for scripts, if the output is JSON.
func (c *cli) report(result any) error {
	if !c.json {
		return nil
	}
	return json.NewEncoder(c.out).Encode(result)
}
