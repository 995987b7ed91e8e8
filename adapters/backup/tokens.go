package backup

import (
	"github.com/mandate-desk/mandate/adapters/driver"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// endTokens gives every agent a token that nobody has, since the backup's may have been rotated or removed since.
func (r *restoration) endTokens(books desk.Books) {
	books.Do(domain.Owner, func(t *desk.Txn) {
		for _, agent := range t.Agents() {
			t.Record(&domain.AgentRotated{Agent: agent.Name, TokenHash: driver.Random()})
			if t.Run(agent.Name) == nil { // a run gets its token when it is resumed
				r.TokensEnded = append(r.TokensEnded, agent.Name)
			}
		}
	})
}
