package reputation

import (
	"context"
	"fmt"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/sync/errgroup"

	"github.com/mandate-desk/mandate/domain"
)

// scoreTag is ERC-8004's tag for a quality rating from 0 to 100. Reviews under other tags have other scales.
const scoreTag = "starred"

var registryABI = func() abi.ABI {
	parsed, err := abi.JSON(strings.NewReader(`[
{"type":"function","name":"getAgentWallet","inputs":[{"type":"uint256"}],"outputs":[{"type":"address"}]},
{"type":"function","name":"getSummary","inputs":[{"type":"uint256"},{"type":"address[]"},{"type":"string"},{"type":"string"}],
 "outputs":[{"name":"count","type":"uint64"},{"name":"mean","type":"int128"},{"name":"decimals","type":"uint8"}]}]`))
	if err != nil {
		panic(err)
	}
	return parsed
}()

func call[R any](ctx context.Context, c *Chain, contract domain.Address, method string, arguments ...any) (result R, err error) {
	data, err := registryABI.Pack(method, arguments...)
	if err != nil {
		return result, err
	}
	output, err := c.View(ctx, contract, data)
	if err != nil {
		return result, err
	}
	if err := registryABI.UnpackIntoInterface(&result, method, output); err != nil {
		return result, fmt.Errorf("%s does not answer %s as an ERC-8004 registry does", contract, method)
	}
	return result, nil
}

// collect adds what the reviewers have said of every identity that the chain confirms as the payee's.
// It asks about each reviewer apart, since a joint summary hides who posted how often.
func (c *Chain) collect(ctx context.Context, payee domain.Address, reviewers []domain.Address, into *pool) error {
	ids, err := c.candidates(ctx, payee)
	if err != nil {
		return err
	}
	for _, id := range ids {
		wallet, err := call[common.Address](ctx, c, c.Identity, "getAgentWallet", id)
		if err != nil {
			return err
		}
		if domain.Address(wallet) != payee {
			continue
		}
		reads, ctx := errgroup.WithContext(ctx)
		reads.SetLimit(maxReads)
		for _, reviewer := range reviewers {
			reads.Go(func() error {
				s, err := call[summary](ctx, c, c.Reputation, "getSummary", id, []common.Address{common.Address(reviewer)}, scoreTag, "")
				if err != nil {
					return err
				}
				return into.add(reviewer, s)
			})
		}
		if err := reads.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// summary is what getSummary returns. The mean is Mean / 10^Decimals, rounded towards zero.
type summary struct {
	Count    uint64
	Mean     *big.Int
	Decimals uint8
}
