package main

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/adapters/driver"
	"github.com/mandate-desk/mandate/domain"
)

// version is the module version that Go stamped into the executable.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (c *cli) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Show the version, and the build that signatures name",
		Example: "  mandate version --json",
		RunE: func(*cobra.Command, []string) error {
			build, err := driver.Build()
			if err != nil {
				return err
			}
			return c.print(struct {
				Version string      `json:"version"`
				Build   domain.Hash `json:"build"`
				Go      string      `json:"go"`
			}{version(), build, runtime.Version()}, func(p *page) {
				p.line("mandate %s, built with %s", version(), runtime.Version())
				p.line("Build %s", build)
			})
		},
	}
}
