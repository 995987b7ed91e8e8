package desk

import (
	"encoding/base64"
	"sync"

	"github.com/mandate-desk/mandate/domain"
)

// AgentView describes an agent to the owner.
type AgentView struct {
	Name     string `json:"name"`
	AddedAt  string `json:"addedAt"`
	Mandates int    `json:"mandates" doc:"Mandates that have not ended"`
	Open     int    `json:"open" doc:"Operations that wait, are approved or are executing"`
}

// Credential is an agent's token. It is shown once; the desk keeps only its hash.
type Credential struct {
	Name  string `json:"name"`
	Token string `json:"token"`
}

// AddAgent makes an agent, which can spend nothing until it has a mandate.
func (d *Desk) AddAgent(name string) (Credential, error) {
	return d.issue(name, func(t *Txn, name string, hash domain.Hash) error {
		switch agent, exists := t.Agent(name); {
		case agent.Removed:
			return domain.Errorf(domain.IDConflict, "an agent named %s was removed, and its history keeps the name: choose another", name)
		case exists:
			return domain.Errorf(domain.IDConflict, "agent %s exists already; `mandate agent rotate %s` gives it a new token", name, name)
		}
		t.Record(&domain.AgentAdded{Agent: name, TokenHash: hash})
		return nil
	})
}

// RotateAgent gives an agent a new token. The old one stops working at once.
func (d *Desk) RotateAgent(name string) (Credential, error) {
	return d.issue(name, func(t *Txn, name string, hash domain.Hash) error {
		_, err := t.agent(name)
		if err == nil {
			t.Record(&domain.AgentRotated{Agent: name, TokenHash: hash})
		}
		return err
	})
}

func (d *Desk) issue(text string, record func(*Txn, string, domain.Hash) error) (Credential, error) {
	name, err := domain.ParseAgentName(text)
	if err != nil {
		return Credential{}, err
	}
	secret := d.Random()
	token := "mdt_" + base64.RawURLEncoding.EncodeToString(secret[:])
	if err := d.Update(domain.Owner, func(t *Txn) error { return record(t, name, domain.HashToken(token)) }); err != nil {
		return Credential{}, err
	}
	return Credential{Name: name, Token: token}, nil
}

func (t *Txn) agent(text string) (domain.Agent, error) {
	name, err := domain.ParseAgentName(text)
	if err != nil {
		return domain.Agent{}, err
	}
	agent, exists := t.Agent(name)
	if !exists || agent.Removed {
		return agent, domain.Errorf(domain.NotFound, "there is no agent named %s; `mandate agent add %s` makes one", name, name)
	}
	return agent, nil
}

// ListAgents lists the agents that have not been removed, by name.
func (d *Desk) ListAgents() []AgentView {
	views := []AgentView{}
	d.Do(domain.Owner, func(t *Txn) {
		for _, agent := range t.Agents() {
			views = append(views, AgentView{
				Name: agent.Name, AddedAt: agent.AddedAt.String(),
				Mandates: len(t.Standing(agent.Name)), Open: t.Unended(agent.Name),
			})
		}
	})
	return views
}

// Authenticate finds the agent that holds a token.
func (d *Desk) Authenticate(token string) (agent string, ok bool) {
	return d.Store.AgentByToken(domain.HashToken(token))
}

// Enter counts a call of an agent, or refuses it if too many are under way. Call leave afterwards.
func (d *Desk) Enter(agent string) (leave func(), err error) {
	if d.calls.add(agent, 1) > d.Limits.CallsInFlight {
		d.calls.add(agent, -1)
		return nil, domain.Errorf(domain.LimitExceeded, "more than %d of your calls are under way: wait for some to return", d.Limits.CallsInFlight)
	}
	return func() { d.calls.add(agent, -1) }, nil
}

type callCounter struct {
	mu      sync.Mutex
	byAgent map[string]int
}

func (c *callCounter) add(agent string, n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byAgent == nil {
		c.byAgent = map[string]int{}
	}
	c.byAgent[agent] += n
	return c.byAgent[agent]
}
