package bench

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/sync/errgroup"
)

// endpoint is an MCP server on loopback: a desk or the floor.
type endpoint struct {
	address, token    string
	planned, executed string // the statuses that it answers a payment's two calls with
}

// caller is one MCP client on a connection of its own. It shares the processors with the server, so
// it joins prebuilt bytes and searches replies instead of decoding them.
type caller struct {
	endpoint
	conn     net.Conn
	reader   *bufio.Reader
	head     string
	out      []byte
	reply    bytes.Buffer
	planHash string    // from the latest reply that was checked for a status
	times    []float64 // of each call, in milliseconds
}

const (
	bodyStart = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"_meta":{"` + mcp.MetaKeyProtocolVersion + `":"` +
		mcp.ProtocolVersion20260728 + `","` + mcp.MetaKeyClientCapabilities + `":{}},"name":"`
	bodyMiddle = `","arguments":`
	bodyEnd    = `}}`
)

func (e endpoint) dial(ctx context.Context) (*caller, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", e.address)
	if err != nil {
		return nil, err
	}
	head := "POST /mcp HTTP/1.1\r\nHost: " + e.address + "\r\nAuthorization: Bearer " + e.token +
		"\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n" +
		mcp.HeaderProtocolVersion + ": " + mcp.ProtocolVersion20260728 + "\r\n" +
		mcp.HeaderMethod + ": " + string(mcp.MethodToolsCall) + "\r\n" + mcp.HeaderName + ": "
	return &caller{endpoint: e, conn: conn, reader: bufio.NewReaderSize(conn, 16<<10), head: head}, nil
}

func (c *caller) close() { c.conn.Close() }

// call runs a tool, and fails unless its structured result holds the wanted text.
func (c *caller) call(tool, arguments string, wanted string) error {
	length := len(bodyStart) + len(tool) + len(bodyMiddle) + len(arguments) + len(bodyEnd)
	c.out = c.out[:0]
	for _, piece := range [...]string{c.head, tool, "\r\nContent-Length: ", strconv.Itoa(length), "\r\n\r\n", bodyStart, tool, bodyMiddle, arguments, bodyEnd} {
		c.out = append(c.out, piece...)
	}
	start := time.Now()
	if err := c.exchange(start.Add(patience)); err != nil {
		return fmt.Errorf("%s: %w", tool, err)
	}
	c.times = append(c.times, millisecondsSince(start))
	return checkResult(tool, c.reply.Bytes(), wanted)
}

func (c *caller) exchange(deadline time.Time) error {
	if err := c.conn.SetDeadline(deadline); err != nil {
		return err
	}
	if _, err := c.conn.Write(c.out); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	c.reply.Reset()
	if _, err = c.reply.ReadFrom(response.Body); err == nil && response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %.500s", response.Status, c.reply.Bytes())
	}
	return err
}

// checkResult needs a wanted text with quotes. They are escaped in a result's text, and so match only its structured form.
func checkResult(tool string, reply []byte, wanted string) error {
	if !bytes.Contains(reply, []byte(wanted)) {
		return fmt.Errorf("the reply to %s lacks %s: %.1000s", tool, wanted, reply)
	}
	return nil
}

// member is how a string member is written in a reply.
func member(name, value string) string { return `"` + name + `":"` + value + `"` }

// operate runs a tool that answers with a receipt, and keeps its plan's hash.
func (c *caller) operate(tool, arguments, status string) error {
	if err := c.call(tool, arguments, member("status", status)); err != nil {
		return err
	}
	c.planHash = c.text("planHash")
	return nil
}

// text finds a string member of the latest reply.
func (c *caller) text(name string) string {
	_, rest, _ := bytes.Cut(c.reply.Bytes(), []byte(`"`+name+`":"`))
	value, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(value)
}

// plan requests one transfer, whose reference is the operation's id.
func (c *caller) plan(id, to, amount, status string) error {
	return c.operate("plan_transfers", `{"operationId":"`+id+`","transfers":[{"to":"`+to+`","amount":"`+amount+`","reference":"`+id+`"}]}`, status)
}

// execute pays the plan of the latest receipt.
func (c *caller) execute(id string) error {
	return c.operate("execute_approved_plan", `{"operationId":"`+id+`","planHash":"`+c.planHash+`"}`, c.executed)
}

const callsPerPayment = 2

func paymentID(n int) string { return "invoice-" + strconv.Itoa(n) }

func (c *caller) pay(n int) error {
	id := paymentID(n)
	if err := c.plan(id, supplier, byRule, c.planned); err != nil {
		return err
	}
	return c.execute(id)
}

// drive has so many callers share the numbers from first on. It returns how long that took, without
// connecting, and how long each call did.
func (e endpoint) drive(ctx context.Context, width, first, count int, work func(*caller, int) error) (took time.Duration, times []float64, err error) {
	callers := make([]*caller, min(width, count))
	for i := range callers {
		if callers[i], err = e.dial(ctx); err != nil {
			return 0, nil, err
		}
		defer callers[i].close()
	}
	took, err = share(ctx, callers, first, count, work)
	for _, c := range callers {
		times = append(times, c.times...)
	}
	return took, times, err
}

// share has each worker take the next number as soon as it is free.
func share[W any](ctx context.Context, workers []W, first, count int, work func(W, int) error) (time.Duration, error) {
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for _, worker := range workers {
		group.Go(func() error {
			for ctx.Err() == nil {
				n := int(taken.Add(1)) - 1
				if n >= count {
					return nil
				}
				if err := work(worker, first+n); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return time.Since(start), err
}
