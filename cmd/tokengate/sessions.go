package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/internal/terminal"
)

func sessionsCommand() *cobra.Command {
	api := new(adminFlags)
	cmd := listSessionsCommand(api, "sessions")
	api.add(cmd)
	cmd.AddCommand(listSessionsCommand(api, "list"), changeSessionsCommand(api), unblockCommand(api))
	return cmd
}

func listSessionsCommand(api *adminFlags, name string) *cobra.Command {
	var subject, clientID string
	var limit uint
	cmd := &cobra.Command{
		Use:   name + " --subject SUBJECT | --client-id ID",
		Short: "List the live sessions of a subject or a client",
		Args:  cobra.NoArgs,
		RunE: api.run(func(ctx context.Context, client *admin.Client, _ []string) error {
			listing := client.Sessions(ctx, "subject", subject)
			if subject == "" {
				listing = client.Sessions(ctx, "client_id", clientID)
			}
			sessions, err := collect(listing, limit)
			if err != nil {
				return err
			}
			slices.SortStableFunc(sessions, func(a, b admin.Session) int {
				return cmp.Or(cmp.Compare(a.Subject, b.Subject), a.IssuedAt.Compare(b.IssuedAt))
			})
			return api.print(map[string]any{"sessions": sessions}, tabulateSessions(sessions))
		}),
	}
	cmd.Flags().Func("subject", "list the sessions of this `SUBJECT`", once(&subject))
	cmd.Flags().Func("client-id", "list the sessions of the client with this `ID`, which scans Redis", once(&clientID))
	cmd.Flags().UintVar(&limit, "limit", 0, "stop after this many (default all)")
	cmd.MarkFlagsOneRequired("subject", "client-id")
	cmd.MarkFlagsMutuallyExclusive("subject", "client-id")
	completeFlag(cmd, "client-id", api.clientIDs)
	return cmd
}

func tabulateSessions(sessions []admin.Session) string {
	if len(sessions) == 0 {
		return "Found no live session."
	}
	rows := make([][]string, len(sessions))
	for i := range sessions {
		s := &sessions[i]
		rows[i] = []string{s.SessionID, s.Subject, s.ClientID, s.Device, s.Name, stamp(s.IssuedAt), stamp(s.LastUsedAt), stamp(s.ExpiresAt), s.Plan, commas(s.Roles), s.Scope}
	}
	return terminal.Table([]string{"SESSION", "SUBJECT", "CLIENT", "DEVICE", "NAME", "ISSUED", "LAST USED", "ENDS", "PLAN", "ROLES", "SCOPE"}, rows)
}

func changeSessionsCommand(api *adminFlags) *cobra.Command {
	var subject string
	var request admin.ChangeRequest
	cmd := &cobra.Command{
		Use:     "change --subject SUBJECT",
		Short:   "Set the roles, scope or plan of a subject's sessions, and return once every proxy uses them",
		Example: `  tokengate sessions change --subject alice --roles viewer --plan ""`,
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.Func("subject", "change the sessions of this `SUBJECT`", once(&subject))
	roles := flags.StringSlice("roles", nil, "the new roles, separated by commas")
	flags.Func("scope", "the new `SCOPES`, separated by spaces", func(scope string) error { request.Scope = &scope; return nil })
	flags.Func("plan", "the new `PLAN`", func(plan string) error { request.Plan = &plan; return nil })
	flags.StringVar(&request.Reason, "reason", "", "why, for the service's log")
	cmd.MarkFlagsOneRequired("subject")
	cmd.MarkFlagsOneRequired("roles", "scope", "plan")

	cmd.RunE = api.run(func(ctx context.Context, client *admin.Client, _ []string) error {
		if flags.Changed("roles") {
			request.Roles = roles
		}
		changed, err := patiently("Changing", func() (admin.Changed, error) { return client.Change(ctx, subject, request) })
		if err != nil {
			return unsure(err)
		}
		return api.print(changed, "Changed "+count(changed.Changed, "session")+".")
	})
	return cmd
}

func unblockCommand(api *adminFlags) *cobra.Command {
	var subject string
	cmd := &cobra.Command{
		Use:   "unblock --subject SUBJECT",
		Short: "Lift the block that revoke --block-for set",
		Args:  cobra.NoArgs,
		RunE: api.run(func(ctx context.Context, client *admin.Client, _ []string) error {
			if err := client.Unblock(ctx, subject); err != nil {
				return unsure(err)
			}
			return api.print(map[string]string{"unblocked": subject}, terminal.Escape(subject)+" can log in.")
		}),
	}
	cmd.Flags().Func("subject", "let this `SUBJECT` log in again", once(&subject))
	cmd.MarkFlagsOneRequired("subject")
	return cmd
}
