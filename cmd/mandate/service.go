package main

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/adapters/service"
	"github.com/mandate-desk/mandate/domain"
)

func (c *cli) serviceCommand() *cobra.Command {
	var (
		dryRun   bool
		userName string
	)
	change := func(installing bool, planner func(service.Host) (service.Plan, error)) func(*cobra.Command, []string) error {
		return func(command *cobra.Command, _ []string) error {
			host, err := c.serviceHost(userName)
			if err != nil {
				return err
			}
			if installing {
				if err := checkDeskFolder(command, host.DataDir); err != nil {
					return err
				}
			}
			plan, err := planner(host)
			if err == nil && !dryRun {
				err = plan.Apply(command.Context(), "", service.Run)
			}
			if err != nil {
				return err
			}
			return c.print(plan, func(p *page) { describeService(p, plan, dryRun) })
		}
	}
	command := &cobra.Command{Use: "service", Short: "Keep desk and signer running over a reboot", Example: "  mandate service install --dry-run"}
	command.PersistentFlags().BoolVar(&dryRun, "dry-run", false, "print every file and command, and change nothing")
	command.PersistentFlags().StringVar(&userName, "user", "", "the `user` who owns the data folder and runs the desk (default: you)")
	command.AddCommand(
		&cobra.Command{
			Use: "install", Short: "Install and start the services", RunE: change(true, service.Install),
			Example: "  mandate service install --dry-run\n  sudo mandate service install --data ~/.local/share/mandate",
		},
		&cobra.Command{
			Use: "uninstall", Short: "Stop and remove the services, keeping all data", RunE: change(false, service.Uninstall),
			Example: "  mandate service uninstall --dry-run",
		},
	)
	return command
}

func checkDeskFolder(command *cobra.Command, dataDir string) error {
	if os.Getenv("SUDO_USER") != "" && !command.Flags().Changed("data") {
		return usagef("under sudo the default data folder is not yours: give --data")
	}
	if info, err := os.Stat(dataDir); err != nil || !info.IsDir() {
		return domain.Errorf(domain.NotFound, "there is no data folder at %s: run `mandate serve` once first", dataDir)
	}
	return nil
}

func (c *cli) serviceHost(userName string) (host service.Host, err error) {
	var owner *user.User
	if userName = cmp.Or(userName, os.Getenv("SUDO_USER")); userName == "" {
		owner, err = user.Current()
	} else {
		owner, err = user.Lookup(userName)
	}
	if err != nil {
		return host, domain.Invalidf("finding the desk's user: %v", err)
	}
	host = service.Host{System: runtime.GOOS, User: owner.Username, UserID: owner.Uid, Home: owner.HomeDir}
	if host.Executable, err = os.Executable(); err != nil {
		return host, err
	}
	host.DataDir, err = filepath.Abs(c.dataDir)
	return host, err
}

func describeService(p *page, plan service.Plan, dryRun bool) {
	run, write, remove := "Ran", "Wrote", "Removed"
	if dryRun {
		run, write, remove = "Would run", "Would write", "Would remove"
	}
	for _, command := range plan.Before {
		p.line("%s %s", run, strings.Join(command, " "))
	}
	for _, file := range plan.Write {
		if p.line("%s %s", write, file.Path); dryRun {
			for line := range strings.SplitSeq(file.Text, "\n") {
				p.line("    %s", line)
			}
		}
	}
	for _, path := range plan.Remove {
		p.line("%s %s", remove, path)
	}
	for _, command := range plan.After {
		p.line("%s %s", run, strings.Join(command, " "))
	}
	for _, step := range plan.Next {
		p.line("")
		for line := range strings.SplitSeq(step, "\n") {
			p.line("%s", line)
		}
	}
}
