package main

import (
	"context"
	"slices"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// awaitDeposit ends without an error when its time is up or it is interrupted, since all else is done by then.
func (s *setup) awaitDeposit(ctx context.Context) error {
	problem, err := s.readBalance(ctx)
	if err != nil {
		return err
	}
	if !s.result.Funded {
		if err := s.say(s.showDeposit); err != nil {
			return err
		}
	}
	if s.changed("wait") || !s.interactive() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.given.wait)
		defer cancel()
	}
	if !s.result.Funded && ctx.Err() == nil {
		s.tell("Waiting for the deposit. Ctrl-C stops the waiting, and nothing else.")
	}
	for told := false; !s.result.Funded; {
		if problem != "" && !told {
			s.tell("The balance cannot be read at present: %s", problem)
		}
		told = told || problem != ""
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(s.network.Poll):
		}
		if problem, err = s.readBalance(ctx); err != nil && ctx.Err() == nil {
			return err
		}
	}
	s.tell("The wallet holds %s USDC.", s.result.Balance)
	return nil
}

func (s *setup) readBalance(ctx context.Context) (problem string, err error) {
	wallets, err := s.api.Wallets(ctx)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(wallets, func(w desk.Wallet) bool { return w.Network == s.network.Name })
	if i < 0 {
		return "", domain.Errorf(domain.WrongState, "the desk was started before mandate.toml had %s: stop it, and setup will start it anew", s.network.Name)
	}
	for _, holding := range wallets[i].Balances {
		if holding.Asset == s.usdc.Symbol {
			s.result.Balance, s.result.Funded = holding.Balance, holding.Balance != "0"
		}
	}
	return wallets[i].Problem, nil
}

func (s *setup) showDeposit(p *page) {
	p.line("")
	p.line("Last step: send USDC to this address, on the network %s and no other.", s.network.Name)
	p.line("")
	p.line("  %s", s.result.Address)
	p.line("")
	p.qrCode(s.result.Address.String())
	if !s.result.RealMoney && slices.ContainsFunc(presetChoices, func(c choice) bool { return c.id == s.network.Name }) {
		p.line("Test USDC is free at https://faucet.circle.com. Send no real money here.")
	}
	p.line("Purchases need no %s. Taking money out again needs a little, for the fee.", s.network.Coin().Symbol)
}
