package httpapi

import (
	"context"

	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
)

type agentPath struct {
	Name string `path:"name"`
}

func agentRoutes(a *api) {
	route(a, "GET /agents", "listAgents", "List the agents", func(context.Context, *none) ([]desk.AgentView, error) {
		return a.Desk.ListAgents(), nil
	})
	route(a, "POST /agents", "addAgent", "Add an agent; its token is shown only now", func(_ context.Context, in *body[client.NewAgent]) (desk.Credential, error) {
		return a.Desk.AddAgent(in.Body.Name)
	})
	route(a, "POST /agents/{name}/rotate", "rotateAgent", "Replace an agent's token", func(_ context.Context, in *agentPath) (desk.Credential, error) {
		return a.Desk.RotateAgent(in.Name)
	})
	route(a, "DELETE /agents/{name}", "removeAgent", "End an agent's token and revoke its mandates", func(ctx context.Context, in *agentPath) (desk.Narrowed, error) {
		return a.Desk.RemoveAgent(ctx, in.Name)
	})
}
