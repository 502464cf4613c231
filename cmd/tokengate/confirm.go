package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/internal/terminal"
)

func (f *adminFlags) addYes(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask first")
}

// confirm returns nil if the user wants to go ahead. The deed reads on from "this will".
func (f *adminFlags) confirm(ctx context.Context, client *admin.Client, deed string) error {
	if f.yes {
		return nil
	}
	if !terminal.CanAsk() {
		return withCode(exitUsage, fmt.Errorf("this would %s, and there is no terminal to ask on: add --yes", deed))
	}
	if yes, err := terminal.Confirm(ctx, fmt.Sprintf("This will %s, at %s. Go ahead?", deed, client.URL())); !yes {
		return withCode(exitCode(err), errors.New("nothing was done"))
	}
	return nil
}
