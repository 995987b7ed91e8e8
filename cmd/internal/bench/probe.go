package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// probe is one kind of call, with a check of its reply. It may rely on the probes before it in its list.
type probe struct {
	kind string
	call func(context.Context, *site) error
}

// pair is a small desk and a large one.
type pair [2]*site

// compare makes each call on one desk and then at once on the other, so that noise hits both. Which goes first alternates.
func (r *run) compare(ctx context.Context, title string, sites pair, samples int, probes []probe) ([]Comparison, error) {
	r.stage(title, samples*len(probes))
	for _, s := range sites {
		agent, err := s.dial(ctx)
		if err != nil {
			return nil, err
		}
		defer agent.close()
		s.agent = agent
	}
	times := make([][2][]float64, len(probes))
	for sample := range samples {
		for i, p := range probes {
			for turn := range sites {
				side, start := (sample+turn)%2, time.Now()
				if err := p.call(ctx, sites[side]); err != nil {
					return nil, fmt.Errorf("%s on %s: %w", p.kind, sites[side].name, err)
				}
				times[i][side] = append(times[i][side], millisecondsSince(start))
			}
			r.advance(1)
		}
	}
	kinds := make([]Comparison, len(probes))
	for i, p := range probes {
		small, large := median(times[i][0]), median(times[i][1])
		kinds[i] = Comparison{Kind: p.kind, Small: small, Large: large, Ratio: large / small, Samples: samples}
	}
	return kinds, nil
}

func operation(id string) string { return "{" + member("operationId", id) + "}" }

func getContext(c *caller) error { return c.call("get_context", "{}", `"mandates":[{`) }

var (
	contextProbe = probe{"get_context", func(_ context.Context, s *site) error { return getContext(s.agent) }}
	planProbe    = probe{"plan_transfers", func(_ context.Context, s *site) error {
		return s.agent.plan(paymentID(s.paid), supplier, byRule, approved)
	}}
	executeProbe = probe{"execute_approved_plan", func(_ context.Context, s *site) error {
		s.paid++
		return s.agent.execute(paymentID(s.paid - 1))
	}}
)

var toolProbes = []probe{
	contextProbe,
	planProbe,
	{"preflight_plan", func(_ context.Context, s *site) error {
		return s.agent.operate("preflight_plan", operation(paymentID(s.paid)), approved)
	}},
	executeProbe,
	{"get_receipt, old", func(_ context.Context, s *site) error {
		return s.agent.operate("get_receipt", operation(s.oldID()), completed)
	}},
	{"plan_transfers, repeat of an old one", func(_ context.Context, s *site) error {
		return s.agent.plan(s.oldID(), supplier, byRule, completed)
	}},
	{"execute_approved_plan, repeat of an old one", func(_ context.Context, s *site) error { return s.agent.execute(s.id) }},
	{"plan_transfers, denied", func(_ context.Context, s *site) error {
		return s.agent.plan(s.newID(), supplier, overTheLimit, string(domain.Denied))
	}},
	{"plan_transfers, for the owner", func(_ context.Context, s *site) error {
		return s.agent.plan(s.newID(), supplier, needsOwner, awaiting)
	}},
	{"cancel_plan", func(_ context.Context, s *site) error {
		return s.agent.operate("cancel_plan", operation(s.id), string(domain.Cancelled))
	}},
}

func listProbe(kind, arguments, wanted string) probe {
	return probe{"list_operations" + kind, func(_ context.Context, s *site) error {
		return s.agent.call("list_operations", arguments, wanted)
	}}
}

var listProbes = []probe{
	listProbe(", common status", `{"status":"completed"}`, member("status", completed)),
	listProbe(", status of the oldest", `{"status":"awaiting_approval"}`, member("status", awaiting)),
	listProbe(", status of none", `{"status":"failed"}`, `"items":[]`),
	listProbe(", common recipient", "{"+member("to", supplier)+"}", member("status", completed)),
	listProbe(", recipient of the oldest", "{"+member("to", printer)+"}", member("status", awaiting)),
	listProbe(", since", `{"since":"24h"}`, member("status", completed)),
	{"list_operations, reference", func(_ context.Context, s *site) error {
		id := s.oldID()
		return s.agent.call("list_operations", "{"+member("reference", id)+"}", member("operationId", id))
	}},
	{"list_operations", func(_ context.Context, s *site) error {
		err := s.agent.call("list_operations", "{}", `"cursor":"`)
		s.cursor = s.agent.text("cursor")
		return err
	}},
	{"list_operations, cursor", func(_ context.Context, s *site) error {
		return s.agent.call("list_operations", "{"+member("cursor", s.cursor)+"}", `"items":[{`)
	}},
}

var ownerProbes = []probe{
	{"owner's inbox", func(ctx context.Context, s *site) error { return filled(s.owner.Inbox(ctx, "", 0)) }},
	{"owner's operations", func(ctx context.Context, s *site) error { return filled(s.owner.Operations(ctx, desk.Search{})) }},
	{"owner's mandates", func(ctx context.Context, s *site) error { return filled(s.owner.Mandates(ctx, desk.MandateSearch{})) }},
	{"owner's status", func(ctx context.Context, s *site) error { return answered(s.owner.Status(ctx)) }},
}

func answered[T any](_ T, err error) error { return err }

func filled[T any](page desk.Page[T], err error) error {
	if err == nil && len(page.Items) == 0 {
		return errors.New("the list is empty")
	}
	return err
}
