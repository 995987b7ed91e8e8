package faultproxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// view is how much of the source's chain a proxy shows. The zero view shows all of it.
type view struct {
	lag            quantity
	stalledHead    *quantity
	stalledFinal   *quantity
	finalityHidden bool
}

// Lag makes the source look n blocks behind: newer blocks, with their transactions, receipts, logs
// and state, look absent, and "pending" means "latest". Sent transactions still meet the real head.
// Geth keeps the state of only 128 blocks. Zero ends the lag.
func (p *Proxy) Lag(n uint64) {
	p.changeView(func(v *view) { v.lag = quantity(n) })
}

// StallHead holds the source at its present head until Heal, hiding newer blocks as Lag does.
func (p *Proxy) StallHead(ctx context.Context) error {
	head, err := p.source.blockNumber(ctx, "latest")
	if err == nil {
		p.changeView(func(v *view) { v.stalledHead = &head })
	}
	return err
}

// StallFinalized holds "finalized" and "safe" at the present finalized block until Heal.
func (p *Proxy) StallFinalized(ctx context.Context) error {
	final, err := p.source.blockNumber(ctx, "finalized")
	if err == nil {
		p.changeView(func(v *view) { v.stalledFinal = &final })
	}
	return err
}

// HideFinalized answers "finalized block not found", and likewise for "safe", until Heal.
func (p *Proxy) HideFinalized() {
	p.changeView(func(v *view) { v.finalityHidden = true })
}

func (p *Proxy) changeView(change func(*view)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.view)
}

// blockParam is the position of the parameter that names a block. Methods with it first fetch that
// block or a part of it, and answer null if it is absent; the others read its state, and fail.
var blockParam = map[string]int{
	"eth_getBlockByNumber":                    0,
	"eth_getBlockByHash":                      0,
	"eth_getHeaderByNumber":                   0,
	"eth_getHeaderByHash":                     0,
	"eth_getBlockReceipts":                    0,
	"eth_getBlockTransactionCountByNumber":    0,
	"eth_getBlockTransactionCountByHash":      0,
	"eth_getTransactionByBlockNumberAndIndex": 0,
	"eth_getTransactionByBlockHashAndIndex":   0,
	"eth_getBalance":                          1,
	"eth_getCode":                             1,
	"eth_getTransactionCount":                 1,
	"eth_call":                                1,
	"eth_estimateGas":                         1,
	"eth_createAccessList":                    1,
	"eth_simulateV1":                          1,
	"eth_feeHistory":                          1,
	"eth_getStorageAt":                        2,
	"eth_getProof":                            2,
}

var errAbsent = serverError("header not found")

// answer returns what the source would say if it saw only this view of the chain.
func (v view) answer(ctx context.Context, s source, method string, params []json.RawMessage) (json.RawMessage, error) {
	if v == (view{}) {
		return s.call(ctx, method, params...)
	}
	head, err := s.blockNumber(ctx, "latest")
	if err != nil {
		return nil, err
	}
	head -= min(head, v.lag)
	if v.stalledHead != nil {
		head = min(head, *v.stalledHead)
	}
	past := snapshot{view: v, source: s, head: head}

	switch method {
	case "eth_blockNumber":
		return head.json(), nil
	case "eth_getTransactionReceipt", "eth_getTransactionByHash":
		return past.transaction(ctx, method, params)
	case "eth_getLogs":
		return past.logs(ctx, params)
	}
	at, namesBlock := blockParam[method]
	if !namesBlock || len(params) < at {
		return s.call(ctx, method, params...)
	}
	params = slices.Clone(params)
	if len(params) == at {
		params = append(params, nil)
	}
	params[at], err = past.pin(ctx, params[at])
	if at == 0 && errors.Is(err, errAbsent) {
		return null, nil
	}
	if err != nil {
		return nil, err
	}
	return s.call(ctx, method, params...)
}

// snapshot is a view with its head fixed for the length of one call.
type snapshot struct {
	view
	source source
	head   quantity
}

func (s snapshot) hides(block quantity) bool { return s.behind() && block > s.head }

func (s snapshot) behind() bool { return s.lag > 0 || s.stalledHead != nil }

// pin turns a block tag into the number that it has in this snapshot, and gives errAbsent for a
// hidden block. What it cannot read is left for the source to refuse.
func (s snapshot) pin(ctx context.Context, block json.RawMessage) (json.RawMessage, error) {
	name := blockName(block)
	switch name {
	case "", "latest", "pending":
		if !s.behind() && block != nil {
			return block, nil
		}
		return s.head.json(), nil
	case "finalized", "safe":
		if s.finalityHidden {
			return nil, serverError(name + " block not found")
		}
		if s.stalledFinal != nil {
			return min(*s.stalledFinal, s.head).json(), nil
		}
		final, err := s.source.blockNumber(ctx, name)
		return min(final, s.head).json(), err
	}
	var number quantity
	if len(name) == hashTextLength {
		var err error
		if number, err = s.source.blockNumber(ctx, name); err != nil {
			return nil, err
		}
	} else {
		_ = number.UnmarshalText([]byte(name))
	}
	if s.hides(number) {
		return nil, errAbsent
	}
	return block, nil
}

func (s snapshot) transaction(ctx context.Context, method string, params []json.RawMessage) (json.RawMessage, error) {
	result, err := s.source.call(ctx, method, params...)
	if err != nil {
		return nil, err
	}
	var mined struct{ BlockNumber quantity }
	if err := json.Unmarshal(result, &mined); err != nil {
		return nil, err
	}
	if s.hides(mined.BlockNumber) {
		return null, nil
	}
	return result, nil
}

func (s snapshot) logs(ctx context.Context, params []json.RawMessage) (json.RawMessage, error) {
	var filter Object
	if len(params) != 1 || json.Unmarshal(params[0], &filter) != nil || filter == nil {
		return s.source.call(ctx, "eth_getLogs", params...)
	}
	bounds := []string{"fromBlock", "toBlock"}
	if blockName(filter["blockHash"]) != "" {
		bounds = []string{"blockHash"}
	}
	for _, bound := range bounds {
		pinned, err := s.pin(ctx, filter[bound])
		if err != nil {
			return nil, err
		}
		filter[bound] = pinned
	}
	pinned, err := json.Marshal(filter)
	if err != nil {
		return nil, err
	}
	return s.source.call(ctx, "eth_getLogs", pinned)
}

const hashTextLength = len("0x") + 64

// blockName returns the tag, number or hash in a block parameter, bare or in an EIP-1898 object.
func blockName(block json.RawMessage) string {
	var name string
	if json.Unmarshal(block, &name) == nil {
		return name
	}
	var object struct{ BlockHash, BlockNumber string }
	_ = json.Unmarshal(block, &object)
	return object.BlockHash + object.BlockNumber
}

// blockNumber returns the real number of the block with a tag or hash, or errAbsent.
func (s source) blockNumber(ctx context.Context, name string) (quantity, error) {
	method := "eth_getBlockByNumber"
	if len(name) == hashTextLength {
		method = "eth_getBlockByHash"
	}
	result, err := s.call(ctx, method, fmt.Appendf(nil, "%q", name), json.RawMessage("false"))
	if err != nil {
		return 0, err
	}
	var block *struct{ Number quantity }
	if err := json.Unmarshal(result, &block); err != nil {
		return 0, err
	}
	if block == nil {
		return 0, errAbsent
	}
	return block.Number, nil
}
