package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/adapters/doctor"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/httpapi/client"
)

// unhealthy is the code with which doctor exits when a check has failed.
const unhealthy domain.Code = "UNHEALTHY"

func (c *cli) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check the desk, the signer and the sources, and say what to do",
		Long:    "Check the configuration, the desk, the signer, the sources, the wallet and the files.\nIt changes nothing, works while the desk is down, and exits with 1 if a check fails.",
		Example: "  mandate doctor\n  mandate doctor --json",
		RunE: func(command *cobra.Command, _ []string) error {
			findings, err := c.examine(command.Context())
			if err != nil {
				return err
			}
			result := struct {
				OK       bool             `json:"ok"`
				Findings []doctor.Finding `json:"findings"`
			}{!doctor.Failed(findings), findings}
			err = c.print(result, func(p *page) {
				for _, f := range findings {
					if p.row(string(f.Level), f.Area, f.Message); f.Remedy != "" {
						p.row("", "", "→ "+f.Remedy)
					}
				}
			})
			if err == nil && !result.OK {
				return domain.Errorf(unhealthy, "a check failed")
			}
			return err
		},
	}
}

// examine asks the desk, which has the environment and the user that matter, and looks by itself if none answers.
func (c *cli) examine(ctx context.Context) (findings []doctor.Finding, err error) {
	api, err := client.Connect(c.dataDir)
	if err == nil {
		defer api.Close()
		bounded, cancel := context.WithTimeout(ctx, 2*doctor.Timeout)
		defer cancel()
		findings, err = api.Doctor(bounded)
	}
	if err != nil && domain.AsError(err).Code == domain.DeskUnavailable {
		return doctor.Examine(ctx, doctor.Subject{DataDir: c.dataDir}), ctx.Err()
	}
	return findings, err
}
