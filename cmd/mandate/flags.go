package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
)

// onceFlag is a string flag that refuses a second value, and an empty one such as an unset shell
// variable gives. Either could move the wrong money.
type onceFlag struct {
	value *string
	set   bool
}

func (f *onceFlag) String() string { return *f.value }
func (f *onceFlag) Type() string   { return "string" }

func (f *onceFlag) Set(text string) error {
	if f.set {
		return errors.New("the flag is given twice")
	}
	if strings.TrimSpace(text) == "" {
		return errors.New("it is empty")
	}
	*f.value, f.set = text, true
	return nil
}

func flagOnce(command *cobra.Command, into *string, name, usage string) {
	command.Flags().Var(&onceFlag{value: into}, name, usage)
}

func requireFlags(command *cobra.Command, names ...string) {
	for _, name := range names {
		if err := command.MarkFlagRequired(name); err != nil {
			panic(err) // the name is misspelt
		}
	}
}

func pageFlags(command *cobra.Command, cursor *string, limit *int) {
	command.Flags().StringVar(cursor, "cursor", "", "go on from where the page before ended")
	command.Flags().IntVar(limit, "limit", 20, "items on a page, up to 200")
}
