package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane/admin"
)

func issueCommand() *cobra.Command {
	var api adminFlags
	var request admin.IssueRequest
	cmd := &cobra.Command{
		Use:     "issue --subject SUBJECT",
		Short:   "Start a session and print its token",
		Long:    "Start a session and print its token. --json also shows its id, refresh token and cookie.",
		Example: `  tokengate issue --subject alice --scope "read write" --roles admin --access-ttl 1h`,
		Args:    cobra.NoArgs,
		RunE: api.run(func(ctx context.Context, client *admin.Client, _ []string) error {
			issued, err := client.Issue(ctx, request)
			if err != nil {
				return err
			}
			return api.print(issued, issued.AccessToken)
		}),
	}
	api.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&request.Subject, "subject", "", "who the session is for")
	flags.StringVar(&request.Username, "username", "", "the subject's display name")
	flags.StringVar(&request.ClientID, "client-id", "", "the application that the subject logged in to")
	flags.StringVar(&request.Scope, "scope", "", "scopes, separated by spaces")
	flags.StringSliceVar(&request.Roles, "roles", nil, "roles, separated by commas")
	flags.StringSliceVar(&request.Audience, "audience", nil, "audiences, separated by commas")
	flags.StringVar(&request.Device, "device", "", "the device that the subject logged in from")
	flags.StringVar(&request.Name, "name", "", "a label for the session, as for an API key")
	flags.StringVar(&request.Plan, "plan", "", "the subject's plan")
	addTermsFlags(flags, &request.Terms)
	cmd.MarkFlagsOneRequired("subject")
	completeTerms(cmd, "opaque", "jwt", "cookie")
	completeFlag(cmd, "client-id", api.clientIDs)
	return cmd
}
