package workspace

import "github.com/mandate-desk/mandate/domain/desk"

// Snippet is what to paste into one MCP client, and where.
type Snippet struct{ Client, Where, Text string }

type tokenPage struct {
	desk.Credential
	Endpoint string
	Snippets []Snippet
}

func (ws *Workspace) showAgents(v *visit) error {
	return v.show("agents", "Agents", ws.Desk.ListAgents())
}

func (ws *Workspace) addAgent(v *visit) error {
	return ws.showToken(v, ws.Desk.AddAgent, v.field("name"))
}

func (ws *Workspace) rotateAgent(v *visit) error {
	return ws.showToken(v, ws.Desk.RotateAgent, v.r.PathValue("name"))
}

// showToken answers the form itself, so that the token is never at an address that could be fetched.
func (ws *Workspace) showToken(v *visit, issue func(string) (desk.Credential, error), name string) error {
	credential, err := issue(name)
	if err != nil {
		return v.again(err, ws.showAgents)
	}
	page := tokenPage{Credential: credential, Endpoint: ws.URL + "/mcp"}
	if ws.Snippets != nil {
		page.Snippets = ws.Snippets(credential.Token)
	}
	return v.show("token", "Connect "+credential.Name, page)
}

func (ws *Workspace) removeAgent(v *visit) error {
	result, err := ws.Desk.RemoveAgent(v.r.Context(), v.r.PathValue("name"))
	if err != nil {
		return err
	}
	return v.relayed("/agents", notice{Text: "The agent is removed, and its mandates are revoked." + stopped(result)}, result.Relay)
}
