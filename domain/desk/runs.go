package desk

import (
	"context"
	"encoding/hex"
	"iter"
	"reflect"
	"strings"

	"github.com/mandate-desk/mandate/domain"
)

// RunState is what the journal says of runs.
type RunState interface {
	// Run is nil for an unknown id.
	Run(id string) *domain.Run
	// Runs yields all of them, newest first, from below a seq (0 for the top).
	Runs(below uint64) iter.Seq[*domain.Run]
	// OpenRun is the id of the open run with a goal, in any letter case and spacing, or "".
	OpenRun(goal string) string
}

// PriceRequest asks what an order would cost in one asset.
type PriceRequest struct {
	Order   Order  `json:"order"`
	Prefix  string `json:"prefix" doc:"The URL prefix within which the order and its redirects must stay"`
	Asset   string `json:"asset"`
	Network string `json:"network,omitempty" doc:"Needed only if several networks have the symbol"`
}

// PriceTag is a seller's lowest price in an asset; zero if it asked for no payment.
type PriceTag struct {
	Asset domain.Asset   `json:"asset"`
	Payee domain.Address `json:"payee,omitzero"`
	Price domain.Amount  `json:"price" doc:"In base units"`
}

// PriceOrder is QuoteURL for the owner, who has no mandate. It pays and records nothing, and passes on no reply.
func (d *Desk) PriceOrder(ctx context.Context, request PriceRequest) (tag PriceTag, err error) {
	if tag.Asset, err = d.FindAsset(request.Asset, request.Network); err != nil {
		return tag, err
	}
	e, err := readOrder(request.Order)
	if err != nil {
		return tag, err
	}
	e.grants = []domain.Grant{{Allowances: []domain.Allowance{{Asset: tag.Asset}}}}
	if err := d.readPurchaseTerms(&e.grants[0], Terms{URLs: []string{request.Prefix}}); err != nil {
		return tag, err
	}
	if e.grants[0].Reach(e.url) == domain.Forbidden {
		return tag, domain.Errorf(domain.URLNotAllowed, "%s is not below %s", domain.Quote(e.URL), domain.Quote(request.Prefix))
	}
	offer, err := d.probe(ctx, e)
	switch {
	case err != nil:
		return tag, err
	case offer.Free != nil && offer.Free.Status/100 != 2:
		return tag, domain.Errorf(domain.SellerUnavailable, "the seller named no price, and answered with status %d", offer.Free.Status)
	case offer.Free != nil:
		return tag, nil
	}
	bids, unusable := d.bids(ctx, e, offer)
	if len(bids) == 0 {
		return tag, domain.Errorf(domain.NoUsableOffer, "the seller cannot be paid in %s on %s: %s", tag.Asset.Symbol, tag.Asset.Network, strings.Join(unusable, "; "))
	}
	tag.Payee, tag.Price = bids[0].intent.Payee, bids[0].intent.Price
	return tag, nil
}

// RunCheckpoint is all that a runner needs to go on with a run.
type RunCheckpoint struct {
	ID        string         `json:"id" doc:"Also the name of the run's agent"`
	Token     string         `json:"token" doc:"The agent's; every earlier one has stopped working"`
	Plan      domain.RunPlan `json:"plan"`
	MandateID string         `json:"mandateId,omitempty" doc:"Absent until the owner has granted one"`
	Turns     []domain.Turn  `json:"turns,omitempty"`
}

// StartRun records a plan and makes an agent for it, which can spend nothing until it has a mandate.
func (d *Desk) StartRun(plan domain.RunPlan) (RunCheckpoint, error) {
	if err := plan.Validate(); err != nil {
		return RunCheckpoint{}, err
	}
	if asset, err := d.FindAsset(plan.Asset.Symbol, plan.Asset.Network); err != nil || asset != plan.Asset {
		return RunCheckpoint{}, domain.Invalidf("the plan's asset is not one of this desk's")
	}
	random := d.Random()
	agent, err := d.issue("run-"+hex.EncodeToString(random[:6]), func(t *Txn, name string, hash domain.Hash) error {
		if open := t.OpenRun(plan.Goal); open != "" {
			return domain.Errorf(domain.IDConflict, "%s has the same goal and has not ended: go on with `mandate run --resume %[1]s`, or give it up with `mandate runs end %[1]s`", open)
		}
		if _, taken := t.Agent(name); taken {
			return domain.Errorf(domain.IDConflict, "an agent is named %s already: try again", name)
		}
		t.Record(&domain.AgentAdded{Agent: name, TokenHash: hash}, &domain.RunStarted{Run: name, Plan: plan})
		return nil
	})
	return RunCheckpoint{ID: agent.Name, Token: agent.Token, Plan: plan}, err
}

// ResumeRun reads an open run and gives its agent a new token, which shuts out any earlier runner.
func (d *Desk) ResumeRun(id string) (checkpoint RunCheckpoint, err error) {
	agent, err := d.issue(id, func(t *Txn, name string, hash domain.Hash) error {
		run, err := t.openRun(name)
		if err != nil {
			return err
		}
		if _, err := t.agent(name); err != nil {
			return domain.Errorf(domain.WrongState, "the agent of %s was removed, so it cannot go on: close it with `mandate runs end %[1]s`", name)
		}
		checkpoint.Plan = recorded[*domain.RunStarted](t, run.Started).Plan
		for _, seq := range run.Turns {
			checkpoint.Turns = append(checkpoint.Turns, recorded[*domain.TurnRecorded](t, seq).Turn)
		}
		if mandate := t.runMandate(run); mandate != nil {
			checkpoint.MandateID = mandate.ID
		}
		t.Record(&domain.AgentRotated{Agent: name, TokenHash: hash})
		return nil
	})
	checkpoint.ID, checkpoint.Token = agent.Name, agent.Token
	return checkpoint, err
}

// RunTurn is a model's turn on its way to the journal.
type RunTurn struct {
	Number    int         `json:"number" doc:"From 1"`
	Turn      domain.Turn `json:"turn"`
	TokenHash domain.Hash `json:"tokenHash" doc:"SHA-256 of the agent's token, which shows that no other runner has taken over"`
}

// Next wraps a turn for RecordTurn.
func (c *RunCheckpoint) Next(number int, turn domain.Turn) RunTurn {
	return RunTurn{number, turn, domain.HashToken(c.Token)}
}

// RecordTurn journals a run's next turn. A repeat changes nothing.
func (d *Desk) RecordTurn(id string, next RunTurn) error {
	number, turn := next.Number, next.Turn
	if err := turn.Validate(); err != nil {
		return err
	}
	if number < 1 || number > domain.MaxRunTurns {
		return domain.Errorf(domain.LimitExceeded, "a run's turns are numbered from 1 to %d", domain.MaxRunTurns)
	}
	return d.Update(domain.Owner, func(t *Txn) error {
		run, err := t.openRun(id)
		if err != nil {
			return err
		}
		switch agent, _ := t.Agent(run.ID); {
		case agent.Removed || agent.TokenHash != next.TokenHash:
			return domain.Errorf(domain.WrongState, "another runner has taken over %s, or its agent was removed", run.ID)
		case number == len(run.Turns)+1:
			t.Record(&domain.TurnRecorded{Run: run.ID, Number: number, Turn: turn})
		case number > len(run.Turns) || !reflect.DeepEqual(recorded[*domain.TurnRecorded](t, run.Turns[number-1]).Turn, turn):
			return domain.Errorf(domain.IDConflict, "turn %d is not the next of %s", number, run.ID)
		}
		return nil
	})
}

// RunEnding says how a run ends.
type RunEnding struct {
	Status domain.RunStatus `json:"status" enum:"completed,failed,cancelled"`
	Detail string           `json:"detail,omitempty"`
	Report *domain.Report   `json:"report,omitempty" doc:"Of a completed run. The desk decides which facts are verified"`
}

// EndRun checks the report against the stored replies, records the end and removes the run's agent,
// in one step. Ending a run again changes nothing.
func (d *Desk) EndRun(ctx context.Context, id string, ending RunEnding) (RunView, error) {
	event, err := d.readEnding(id, ending)
	if err != nil {
		return RunView{}, err
	}
	if _, err := d.narrow(ctx, func(t *Txn) error {
		run, err := t.run(id)
		if err != nil || run.Ended != 0 {
			return err
		}
		event.Run = run.ID
		t.Record(event)
		if agent, err := t.agent(run.ID); err == nil {
			t.removeAgent(agent)
		}
		return nil
	}); err != nil {
		return RunView{}, err
	}
	return d.ShowRun(id)
}

func (d *Desk) readEnding(id string, ending RunEnding) (event *domain.RunEnded, err error) {
	event = &domain.RunEnded{Status: ending.Status}
	if event.Detail, err = domain.CleanText("detail", ending.Detail, domain.MaxFindingLength); err != nil {
		return nil, err
	}
	if ending.Report == nil && (ending.Status == domain.RunFailed || ending.Status == domain.RunCancelled) {
		return event, nil
	}
	if ending.Report == nil || ending.Status != domain.RunCompleted {
		return nil, domain.Invalidf("a run ends as completed with a report, or as failed or cancelled without one")
	}
	if err := ending.Report.Validate(); err != nil {
		return nil, err
	}
	replies := map[string]string{}
	for _, fact := range ending.Report.Facts {
		receipt := strings.TrimSpace(fact.Receipt)
		if _, read := replies[receipt]; read {
			continue
		}
		// One reply at a time, and searched outside the lock, since each may have megabytes.
		d.Do(domain.Owner, func(t *Txn) {
			if op := t.Operation(domain.KeyOf(domain.FoldText(id), receipt)); op != nil && op.Steps[0].Delivered() {
				if body := t.Kept(op.ReplyKey()); len(body) == op.Steps[0].Reply.Size {
					replies[receipt] = string(body)
				}
			}
		})
	}
	event.Report = ending.Report.Checked(replies)
	return event, nil
}

func (t *Txn) run(id string) (*domain.Run, error) {
	if run := t.Run(domain.FoldText(id)); run != nil {
		return run, nil
	}
	return nil, domain.Errorf(domain.NotFound, "there is no run %s; `mandate runs` lists them", domain.Quote(id))
}

func (t *Txn) openRun(id string) (*domain.Run, error) {
	run, err := t.run(id)
	if err == nil && run.Ended != 0 {
		return nil, domain.Errorf(domain.WrongState, "%s has ended; `mandate runs %[1]s` shows it", run.ID)
	}
	return run, err
}

// runMandate is the newest mandate of a run's agent, or nil.
func (t *Txn) runMandate(run *domain.Run) *domain.Mandate {
	for mandate := range t.Mandates(run.ID, 0) {
		return mandate
	}
	return nil
}

// recorded reads the event to which an index points.
func recorded[E domain.Event](t *Txn, seq uint64) E {
	entry, _ := t.Entry(seq)
	return entry.Event.(E) //nolint:forcetypeassert // anything else is a broken invariant
}
