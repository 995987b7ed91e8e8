package reputation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mandate-desk/mandate/domain"
)

const maxReplyBytes = 2 << 20

// agentsQuery is the only query. Whatever varies travels in its variables.
const agentsQuery = `query Agents($where: Agent_filter!, $first: Int!, $described: Boolean!) {
  agents(where: $where, first: $first, orderBy: totalFeedback, orderDirection: desc) {
    agentId
    agentWallet
    registrationFile @include(if: $described) { name description webEndpoint mcpEndpoint a2aEndpoint }
  }
}`

type variables struct {
	Where     agentFilter `json:"where"`
	First     int         `json:"first"`
	Described bool        `json:"described"`
}

// agentFilter is an Agent_filter. graph-node refuses "or" beside other members, so each alternative is whole.
type agentFilter struct {
	ChainID string        `json:"chainId,omitempty"`
	Wallet  string        `json:"agentWallet,omitempty"`
	File    *fileFilter   `json:"registrationFile_,omitempty"`
	Or      []agentFilter `json:"or,omitempty"`
}

type fileFilter struct {
	X402        bool   `json:"x402Support"`
	Active      bool   `json:"active"`
	Name        string `json:"name_contains_nocase,omitempty"`
	Description string `json:"description_contains_nocase,omitempty"`
}

type indexedAgent struct {
	AgentID          string
	AgentWallet      string
	RegistrationFile struct{ Name, Description, WebEndpoint, MCPEndpoint, A2AEndpoint string }
}

// id is the agent's token id, or nil if the index gave something else.
func (a *indexedAgent) id() *big.Int {
	const maxDigits = 78
	if len(a.AgentID) > maxDigits {
		return nil
	}
	if id, ok := new(big.Int).SetString(a.AgentID, 10); ok && id.Sign() >= 0 && id.BitLen() <= 256 {
		return id
	}
	return nil
}

// A redirect is not followed, since it would carry the URL along as the referrer.
var subgraphClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// agents asks the subgraph. Its errors repeat neither the URL nor the server's words, which may hold the API key.
func (c *Chain) agents(ctx context.Context, v variables) ([]indexedAgent, error) {
	body, err := json.Marshal(struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{agentsQuery, v})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Subgraph, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the subgraph's URL is not usable")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := subgraphClient.Do(request)
	if err != nil {
		return nil, errors.New("the subgraph did not answer in time, or cannot be reached")
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the subgraph answered HTTP %d", response.StatusCode)
	}
	var reply struct {
		Data   struct{ Agents []indexedAgent }
		Errors []json.RawMessage
	}
	switch err := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&reply); {
	case len(reply.Errors) > 0:
		return nil, errors.New("the subgraph refused the query: check its URL and API key")
	case err != nil || reply.Data.Agents == nil || len(reply.Data.Agents) > v.First:
		return nil, fmt.Errorf("the subgraph's reply is malformed, or longer than %d MiB", maxReplyBytes>>20)
	}
	return reply.Data.Agents, nil
}

func (c *Chain) chainID() string { return strconv.FormatUint(c.ChainID, 10) }

// candidates are the identities that the subgraph connects with a wallet, each once.
func (c *Chain) candidates(ctx context.Context, wallet domain.Address) (ids []*big.Int, err error) {
	agents, err := c.agents(ctx, variables{Where: agentFilter{ChainID: c.chainID(), Wallet: strings.ToLower(wallet.String())}, First: maxIdentities + 1})
	if err != nil {
		return nil, err
	}
	if len(agents) > maxIdentities {
		return nil, fmt.Errorf("the wallet has more than %d identities, and those left out could have bad reviews", maxIdentities)
	}
	for _, agent := range agents {
		id := agent.id()
		if id == nil {
			return nil, errors.New("the subgraph gave an id that is no number")
		}
		if !slices.ContainsFunc(ids, func(other *big.Int) bool { return other.Cmp(id) == 0 }) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}
