package bench

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/moby/sys/atomicwriter"

	"github.com/mandate-desk/mandate/domain"
)

// FloorCommand is the subcommand of `mandate bench` that must call ServeFloor.
const FloorCommand = "floor"

const (
	floorAddressFile = "address"
	floorStatus      = "stored"
)

// ServeFloor serves the yardstick on loopback until ctx ends: mcp-go and Pebble with their default
// options, and tools that only make one synced commit of their arguments. dir must not exist.
func ServeFloor(ctx context.Context, dir string) (err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	db, err := pebble.Open(filepath.Join(dir, "store"), &pebble.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	// The hash is a placeholder, which makes the client's second call as long as it is for a desk.
	result := map[string]string{"status": floorStatus, "planHash": domain.Keccak(nil).String()}
	bare := server.NewMCPServer("floor", "1")
	for _, name := range []string{"plan_transfers", "execute_approved_plan"} {
		bare.AddTool(mcp.NewTool(name), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			key := call.GetString("operationId", "") + "/" + name
			return mcp.NewToolResultStructuredOnly(result), db.Set([]byte(key), call.Params.RawArguments, pebble.Sync)
		})
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := atomicwriter.WriteFile(filepath.Join(dir, floorAddressFile), []byte(listener.Addr().String()), 0o600); err != nil {
		return err
	}
	web := &http.Server{Handler: server.NewStreamableHTTPServer(bare), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	return errors.Join(err, web.Shutdown(context.WithoutCancel(ctx)))
}

type floor struct {
	payer
	process *child
}

// startFloor takes a desk's token only so that both get requests of the same length.
func (r *run) startFloor(ctx context.Context, name, token string) (*floor, error) {
	dir := r.folder(name)
	f := &floor{process: r.prepare(ctx, name, "bench", FloorCommand, dir, "--data", dir)}
	if err := f.process.start(); err != nil {
		return nil, err
	}
	return f, f.process.await(func() error {
		address, err := os.ReadFile(filepath.Join(dir, floorAddressFile))
		f.endpoint = endpoint{address: string(address), token: token, planned: floorStatus, executed: floorStatus}
		return err
	})
}
