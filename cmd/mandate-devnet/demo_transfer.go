package main

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/mandate-desk/mandate/adapters/devnet"
	"github.com/mandate-desk/mandate/cmd/internal/demo"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

func init() {
	stories = append(stories, story{name: "transfer", summary: "An approved token transfer, from the request to verified evidence", play: playTransfer})
}

func playTransfer(s *site) ending {
	paid, waiting := demo.Transfer(s.Stage)
	var units *big.Int
	s.Do(func() (err error) {
		units, err = s.chain.TokenBalance(devnet.USDC, common.HexToAddress(paid.Steps[0].To))
		return err
	})
	if s.Err != nil {
		return ending{}
	}
	s.Tell("On the chain, %s now holds %s USDC. The wallet has %s left.", paid.Steps[0].Name, domain.AmountFromBytes(units.Bytes()).Format(6), s.Balance("USDC"))
	return ending{Receipts: []desk.Receipt{paid, waiting}, Evidence: s.prove(paid.OperationID), Waiting: domain.KeyOf(waiting.Agent, waiting.OperationID)}
}
