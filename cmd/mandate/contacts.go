package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/httpapi/client"
)

func (c *cli) contactsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "contacts", Short: "The address book, which names addresses and permits nothing",
		Example: "  mandate contacts\n  mandate contacts add Supplier 0x…",
		RunE: c.withDesk(func(ctx context.Context, api *client.Client, _ []string) error {
			book, err := api.Contacts(ctx)
			if err != nil {
				return err
			}
			return c.print(book, func(p *page) {
				p.heading(len(book), "No contacts; `mandate contacts add NAME ADDRESS` makes one.", "ADDRESS", "NAME")
				for _, contact := range book {
					p.row(contact.Address.String(), contact.Name)
				}
			})
		}),
	}
	command.AddCommand(&cobra.Command{
		Use: "add NAME ADDRESS", Short: "Name an address, or rename it", Args: arguments(2, 2),
		Example: `  mandate contacts add "Print shop" 0x…`,
		RunE: c.withDesk(func(ctx context.Context, api *client.Client, args []string) error {
			if strings.TrimSpace(args[0]) == "" {
				return usagef("the name is empty")
			}
			contact, err := api.NameContact(ctx, args[1], args[0])
			if err != nil {
				return err
			}
			return c.print(contact, func(p *page) { p.line("Added %s.", contact) })
		}),
	}, &cobra.Command{
		Use: "remove NAME|ADDRESS", Short: "Take an address out of the book; mandates keep it", Args: arguments(1, 1),
		Example: `  mandate contacts remove "Print shop"`,
		RunE: c.withDesk(func(ctx context.Context, api *client.Client, args []string) error {
			book, err := api.Contacts(ctx)
			if err != nil {
				return err
			}
			i := slices.IndexFunc(book, func(contact domain.Recipient) bool {
				return sameWord(contact.Address.String(), args[0]) || domain.FoldText(contact.Name) == domain.FoldText(args[0])
			})
			if i < 0 {
				return domain.Errorf(domain.NotFound, "the address book has no %s", domain.Quote(args[0]))
			}
			if _, err := api.NameContact(ctx, book[i].Address.String(), ""); err != nil {
				return err
			}
			return c.print(book[i], func(p *page) { p.line("Removed %s.", book[i]) })
		}),
	})
	return command
}
