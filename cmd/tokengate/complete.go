package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane/clients"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/internal/terminal"
)

const completionTimeout = 3 * time.Second

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // there is no such flag
	}
}

func completeChoice(cmd *cobra.Command, flag string, choices ...string) {
	completeFlag(cmd, flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func completeTerms(cmd *cobra.Command, formats ...string) {
	completeChoice(cmd, "format", formats...)
	completeChoice(cmd, "algorithm", "ES256", "RS256")
	completeChoice(cmd, "on-max-sessions", "kick", "refuse")
}

func completeClientFlags(cmd *cobra.Command) {
	completeTerms(cmd, "opaque", "jwt")
	completeChoice(cmd, "grant-types", clients.GrantTypes...)
}

// clientIDs offers none that a shell would take for more than a word: cobra's script for
// bash expands what it is given.
func (f *adminFlags) clientIDs(cmd *cobra.Command, _ []string, start string) (ids []string, _ cobra.ShellCompDirective) {
	client, err := f.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	for c, err := range client.Clients(ctx) {
		if id := c.ClientID; err == nil && strings.HasPrefix(id, start) && shellQuote(terminal.Escape(id)) == id {
			ids = append(ids, id)
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func (f *adminFlags) firstClientID(cmd *cobra.Command, args []string, start string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return f.clientIDs(cmd, args, start)
}

func completeRedisModes(cmd *cobra.Command) {
	for _, flag := range []string{"redis-mode", "cache-redis-mode"} {
		completeChoice(cmd, flag, string(store.Single), string(store.Sentinel), string(store.Cluster))
	}
}
