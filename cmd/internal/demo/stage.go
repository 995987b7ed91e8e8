// Package demo plays stories against a running desk, through the interfaces that owners and agents use.
package demo

import (
	"context"
	"fmt"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
	"github.com/mandate-desk/mandate/mcpserver/agent"
)

// Recipients of the stories.
var Recipients = []string{"Hosting=0x1111111111111111111111111111111111111111", "Translation=0x2222222222222222222222222222222222222222"}

// Stage is a desk with an owner and one agent. After the first error its methods do nothing, so a
// story reads straight through and checks Err at its end.
type Stage struct {
	Ctx   context.Context
	Owner *client.Client
	Key   client.Key  // signs what needs it; nil on the synthetic ledger
	Build domain.Hash // of the desk's executable
	// Say tells one line of the story.
	Say func(format string, args ...any)

	Agent      *agent.Client
	Credential desk.Credential
	Err        error
}

// Do runs one part of a story unless an earlier one failed.
func (s *Stage) Do(part func() error) {
	if s.Err == nil {
		s.Err = part()
	}
}

// Hire adds the agent and connects it over MCP.
func (s *Stage) Hire(name string) {
	s.Do(func() (err error) {
		if s.Credential, err = s.Owner.AddAgent(s.Ctx, name); err == nil {
			s.Agent, err = agent.New(s.Owner.URL(), s.Credential.Token)
		}
		return err
	})
}

// Grant gives the agent a mandate and returns its id.
func (s *Stage) Grant(terms desk.Terms) (id string) {
	s.Do(func() error {
		terms.Agent = s.Credential.Name
		draft, err := s.Owner.ProposeGrant(s.Ctx, terms)
		if err != nil {
			return err
		}
		outcome, err := s.Owner.Commit(s.Ctx, draft, s.Key, s.Build)
		if err == nil {
			id = outcome.Mandate.ID
		}
		return err
	})
	return id
}

// Ask has the agent plan one transfer.
func (s *Stage) Ask(id, to string, amount domain.AmountText, memo string) (receipt desk.Receipt) {
	s.Do(func() (err error) {
		receipt, err = s.Agent.PlanTransfers(s.Ctx, desk.TransferRequest{OperationID: id, Memo: memo, Transfers: []desk.TransferLine{{To: to, Amount: amount, Reference: id}}})
		return err
	})
	return receipt
}

// Approve has the owner approve exactly the plan of a receipt.
func (s *Stage) Approve(receipt desk.Receipt) {
	s.Do(func() error {
		hash, err := domain.ParseHash(receipt.PlanHash)
		if err != nil {
			return err
		}
		draft, err := s.Owner.ProposeApproval(s.Ctx, desk.Choice{Operation: domain.KeyOf(receipt.Agent, receipt.OperationID), PlanHash: hash})
		if err == nil {
			_, err = s.Owner.Commit(s.Ctx, draft, s.Key, s.Build)
		}
		return err
	})
}

// Execute has the agent execute the plan of a receipt.
func (s *Stage) Execute(planned desk.Receipt) (receipt desk.Receipt) {
	s.Do(func() (err error) {
		receipt, err = s.Agent.ExecuteApprovedPlan(s.Ctx, planned.OperationID, planned.PlanHash)
		return err
	})
	return receipt
}

// Expect ends the story unless an operation has a status, so that it never tells what did not happen.
func (s *Stage) Expect(receipt desk.Receipt, status domain.Status) {
	s.Do(func() error {
		if receipt.Status != status {
			return fmt.Errorf("%s should be %s, but is %s: %s", receipt.OperationID, status, receipt.Status, receipt.Next)
		}
		return nil
	})
}

// Tell says a line unless the story has failed.
func (s *Stage) Tell(format string, args ...any) {
	if s.Err == nil {
		s.Say(format, args...)
	}
}

// Balance reads the wallet's balance of an asset.
func (s *Stage) Balance(symbol string) (balance string) {
	s.Do(func() error {
		wallets, err := s.Owner.Wallets(s.Ctx)
		for _, wallet := range wallets {
			for _, holding := range wallet.Balances {
				if holding.Asset == symbol {
					balance = holding.Balance
				}
			}
		}
		return err
	})
	return balance
}

// SignInLink gets a one-time link to the workspace.
func (s *Stage) SignInLink() (url string) {
	s.Do(func() error {
		link, err := s.Owner.SignInLink(s.Ctx, false)
		url = link.URL
		return err
	})
	return url
}
