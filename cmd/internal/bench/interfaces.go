package bench

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// command runs the command line on the desk's folder. Its output is discarded; its exit status is checked.
func (s *site) command(ctx context.Context, name string, args ...string) error {
	return s.run.prepare(ctx, s.name+"-"+name, append(args, "--data", s.dir)...).finish()
}

// proxy is `mandate mcp`, as an agent's host runs it.
type proxy struct {
	process *child
	in      io.WriteCloser
	out     *bufio.Reader
}

func (s *site) startProxy(ctx context.Context) (err error) {
	p := &proxy{process: s.run.prepare(ctx, s.name+"-proxy", "mcp", "--data", s.dir)}
	p.process.Env = append(os.Environ(), "MANDATE_URL="+s.owner.URL(), "MANDATE_TOKEN="+s.token)
	if p.in, err = p.process.StdinPipe(); err != nil {
		return err
	}
	out, err := p.process.StdoutPipe()
	if err != nil {
		return err
	}
	p.out, s.proxy = bufio.NewReader(out), p
	if err := p.process.start(); err != nil {
		return err
	}
	return p.call("get_context", "{}", `"mandates":[{`) // so that no timing includes the start
}

func (p *proxy) call(tool, arguments, wanted string) error {
	if _, err := io.WriteString(p.in, bodyStart+tool+bodyMiddle+arguments+bodyEnd+"\n"); err != nil {
		return err
	}
	reply, err := p.out.ReadBytes('\n')
	if err != nil {
		return err
	}
	return checkResult(tool, reply, wanted)
}

func (p *proxy) stop() error { return errors.Join(p.in.Close(), p.process.outcome()) }

var quickInterfaces = []probe{
	contextProbe,
	{"stdio proxy: get_context", func(_ context.Context, s *site) error { return s.proxy.call("get_context", "{}", `"mandates":[{`) }},
	{"stdio proxy: get_receipt", func(_ context.Context, s *site) error {
		return s.proxy.call("get_receipt", operation(s.oldID()), member("status", completed))
	}},
	{"owner's review", func(ctx context.Context, s *site) error {
		return answered(s.owner.Review(ctx, domain.KeyOf(buyer, s.oldID())))
	}},
}

// slowInterfaces start a process or read much. A dump and an export write the whole history, so they grow with it.
var slowInterfaces = []probe{
	{"mandate status", func(ctx context.Context, s *site) error { return s.command(ctx, "status", "status") }},
	{"mandate show", func(ctx context.Context, s *site) error { return s.command(ctx, "show", "show", buyer+"/"+s.oldID()) }},
	{"mandate journal dump", func(ctx context.Context, s *site) error { return s.command(ctx, "dump", "journal", "dump") }},
	{"mandate export", func(ctx context.Context, s *site) error { return s.command(ctx, "export", "export", "--from", "7d") }},
	{"owner's backtest", func(ctx context.Context, s *site) error {
		return answered(s.owner.Backtest(ctx, desk.BacktestRequest{Terms: termsFor(buyer)}))
	}},
}

func (r *run) interfaces(ctx context.Context, sites pair) error {
	for _, s := range sites {
		if err := s.startProxy(ctx); err != nil {
			return err
		}
	}
	quick, err := r.compare(ctx, "Proxy and API", sites, r.scaled(100, 3, 51), slices.Concat(quickInterfaces, ownerProbes))
	if err != nil {
		return err
	}
	if err := errors.Join(sites[0].proxy.stop(), sites[1].proxy.stop()); err != nil {
		return err
	}
	slow, err := r.compare(ctx, "Commands", sites, r.scaled(100, 1, 3), slowInterfaces)
	r.report.Interfaces = slices.Concat(quick, slow)
	return err
}

var authorityProbes = []probe{
	{"grant", func(ctx context.Context, s *site) (err error) {
		s.id, err = s.grant(ctx, buyer)
		return err
	}},
	{"revoke", func(ctx context.Context, s *site) error { return answered(s.owner.Revoke(ctx, s.id)) }},
	{"freeze", func(ctx context.Context, s *site) error { return answered(s.owner.Freeze(ctx)) }},
	{"unfreeze", func(ctx context.Context, s *site) error {
		draft, err := s.owner.ProposeUnfreeze(ctx)
		if err != nil {
			return err
		}
		return answered(s.owner.Apply(ctx, draft.Proposal))
	}},
}

// crowded compares a new desk with one that has many mandates and open requests.
func (r *run) crowded(ctx context.Context) error {
	empty, err := r.newSite(ctx, "desk-empty")
	if err != nil {
		return err
	}
	full, err := r.newSite(ctx, "desk-crowded")
	if err != nil {
		return err
	}
	size := min(crowdSize, r.Operations)
	r.stage("Granting and requesting", 2*size)
	for _, add := range []func(context.Context, int, int) error{full.addRequests, full.addMandates} {
		const batch = 200
		for first := 0; first < size; first += batch {
			count := min(batch, size-first)
			if err := add(ctx, first, count); err != nil {
				return err
			}
			r.advance(count)
		}
	}
	sites := pair{empty, full}
	probes := slices.Concat([]probe{contextProbe, planProbe, executeProbe}, ownerProbes, authorityProbes)
	calls, err := r.compare(ctx, "A crowded desk", sites, r.scaled(100, 1, 11), probes)
	if err != nil {
		return err
	}
	start, err := r.starts(ctx, sites)
	if err != nil {
		return err
	}
	r.report.Crowded = Crowded{Size: size, Calls: append(calls, start)}
	return errors.Join(empty.retire(ctx), full.retire(ctx))
}

// addRequests leaves half awaiting approval, and half approved with their budget held.
func (s *site) addRequests(ctx context.Context, first, count int) error {
	_, _, err := s.drive(ctx, clients, first, count, func(c *caller, n int) error {
		if n%2 == 0 {
			return c.plan("open-"+strconv.Itoa(n), supplier, needsOwner, awaiting)
		}
		return c.plan("open-"+strconv.Itoa(n), supplier, byRule, approved)
	})
	return err
}

// addMandates gives half to the agent that calls, and the others to a new agent each.
func (s *site) addMandates(ctx context.Context, first, count int) error {
	const width = 8
	return answered(share(ctx, slices.Repeat([]*site{s}, width), first, count, func(s *site, n int) error {
		agent := buyer
		if n%2 == 1 {
			agent = "agent-" + strconv.Itoa(n)
			if _, err := s.owner.AddAgent(ctx, agent); err != nil {
				return err
			}
		}
		return answered(s.grant(ctx, agent))
	}))
}
