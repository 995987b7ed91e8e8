package reputation

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// The limits of a search. Lengths are in characters.
const (
	defaultServices = 10
	maxServices     = 20
	maxWords        = 100
	maxName         = 80
	maxDescription  = 400
	maxURL          = 300
)

// Find implements desk.Directory. Each chain's most reviewed services come first.
func (r *Registries) Find(ctx context.Context, words string, limit int) (desk.Listing, error) {
	words, err := domain.CleanText("query", words, maxWords)
	if err != nil {
		return desk.Listing{}, err
	}
	if limit = cmp.Or(limit, defaultServices); limit < 1 || limit > maxServices {
		return desk.Listing{}, domain.Invalidf("limit is %d, and must be from 1 to %d", limit, maxServices)
	}
	ctx, cancel := context.WithTimeout(ctx, r.Patience)
	defer cancel()
	found, failures := make([][]desk.Service, len(r.chains)), make([]error, len(r.chains))
	var searches sync.WaitGroup
	for i, chain := range r.chains {
		searches.Go(func() { found[i], failures[i] = chain.search(ctx, words, limit) })
	}
	searches.Wait()

	listing := desk.Listing{Services: []desk.Service{}}
	for i, err := range failures {
		if err != nil {
			listing.Unavailable = append(listing.Unavailable, r.chains[i].Network+": "+err.Error())
		}
	}
	if len(listing.Unavailable) == len(r.chains) {
		return desk.Listing{}, domain.Errorf(domain.SourceUnavailable, "no directory answers at present (%s)", strings.Join(listing.Unavailable, "; "))
	}
	for rank := range limit {
		for _, services := range found {
			if rank < len(services) && len(listing.Services) < limit {
				listing.Services = append(listing.Services, services[rank])
			}
		}
	}
	return listing, nil
}

func (c *Chain) search(ctx context.Context, words string, limit int) (services []desk.Service, err error) {
	agents, err := c.agents(ctx, variables{First: limit, Described: true, Where: agentFilter{Or: []agentFilter{
		{ChainID: c.chainID(), File: &fileFilter{X402: true, Active: true, Name: words}},
		{ChainID: c.chainID(), File: &fileFilter{X402: true, Active: true, Description: words}},
	}}})
	for _, agent := range agents {
		id, file := agent.id(), agent.RegistrationFile
		if id == nil {
			continue
		}
		service := desk.Service{Network: c.Network, AgentID: id.String(), Untrusted: desk.ServiceClaims{
			Name: excerpt(file.Name, maxName), Description: excerpt(file.Description, maxDescription),
		}}
		if wallet, err := domain.ParseAddress(agent.AgentWallet); err == nil {
			service.Wallet = wallet.String()
		}
		for _, endpoint := range []string{file.WebEndpoint, file.MCPEndpoint, file.A2AEndpoint} {
			u, err := domain.ParseURL(endpoint)
			if err == nil && u.Scheme == "https" && len(u.String()) <= maxURL && !slices.Contains(service.Untrusted.URLs, u.String()) {
				service.Untrusted.URLs = append(service.Untrusted.URLs, u.String())
			}
		}
		services = append(services, service)
	}
	return services, err
}

// excerpt makes a stranger's text one visible line of bounded length.
func excerpt(text string, most int) string {
	shown := []rune(domain.Visible(text))
	if len(shown) > most {
		return string(shown[:most]) + "…"
	}
	return string(shown)
}
