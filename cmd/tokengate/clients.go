package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/internal/terminal"
)

func clientsCommand() *cobra.Command {
	api := new(adminFlags)
	cmd := listClientsCommand(api, "clients", "List and manage OAuth clients")
	api.add(cmd)
	cmd.AddCommand(
		listClientsCommand(api, "list", "List the OAuth clients"), createClientCommand(api), showClientCommand(api),
		updateClientCommand(api), rotateSecretCommand(api), deleteClientCommand(api),
	)
	return cmd
}

func listClientsCommand(api *adminFlags, name, short string) *cobra.Command {
	return &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE: api.run(func(ctx context.Context, client *admin.Client, _ []string) error {
			all, err := collect(client.Clients(ctx), 0)
			if err != nil {
				return err
			}
			slices.SortFunc(all, func(a, b admin.OAuthClient) int { return cmp.Compare(a.ClientID, b.ClientID) })
			rows := make([][]string, len(all))
			for i := range all {
				c := &all[i]
				rows[i] = []string{c.ClientID, c.Name, typeOf(c), commas(c.GrantTypes), stamp(c.CreatedAt), c.Scope}
			}
			table := terminal.Table([]string{"CLIENT", "NAME", "TYPE", "GRANTS", "CREATED", "SCOPE"}, rows)
			return api.print(map[string]any{"clients": all}, cmp.Or(table, "There is no client."))
		}),
	}
}

// clientCommand makes a command about one client, which it then shows.
func clientCommand(api *adminFlags, name, short string, action func(ctx context.Context, client *admin.Client, id string) (admin.OAuthClient, error)) *cobra.Command {
	return &cobra.Command{
		Use:               name + " CLIENT_ID",
		Short:             short,
		Args:              oneClientID,
		ValidArgsFunction: api.firstClientID,
		RunE: api.run(func(ctx context.Context, client *admin.Client, args []string) error {
			shown, err := action(ctx, client, args[0])
			if err != nil {
				return err
			}
			return api.print(shown, describeClient(&shown))
		}),
	}
}

func oneClientID(_ *cobra.Command, args []string) error {
	if len(args) != 1 || strings.Trim(args[0], ". ") == "" {
		return errors.New("give one client id")
	}
	return nil
}

func showClientCommand(api *adminFlags) *cobra.Command {
	return clientCommand(api, "show", "Show a client's settings", func(ctx context.Context, client *admin.Client, id string) (admin.OAuthClient, error) {
		return client.GetClient(ctx, id)
	})
}

func rotateSecretCommand(api *adminFlags) *cobra.Command {
	var request admin.SecretRequest
	cmd := clientCommand(api, "rotate-secret", "Give a client a new secret", func(ctx context.Context, client *admin.Client, id string) (admin.OAuthClient, error) {
		return client.RotateClientSecret(ctx, id, request)
	})
	cmd.Flags().Func("overlap", "earlier secrets work on for this `DURATION` (default 24h)", once(&request.Overlap))
	return cmd
}

func deleteClientCommand(api *adminFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "delete CLIENT_ID",
		Short:             "Remove a client, and return once no proxy admits its tokens",
		Args:              oneClientID,
		ValidArgsFunction: api.firstClientID,
		RunE: api.run(func(ctx context.Context, client *admin.Client, args []string) error {
			id := args[0]
			if err := api.confirm(ctx, client, fmt.Sprintf("delete the client %q and end all its sessions", id)); err != nil {
				return err
			}
			if _, err := patiently("Deleting", func() (any, error) { return nil, client.DeleteClient(ctx, id) }); err != nil {
				return unsure(err)
			}
			return api.print(map[string]string{"deleted": id}, "Deleted. No proxy admits its tokens now.")
		}),
	}
	api.addYes(cmd)
	return cmd
}

func typeOf(c *admin.OAuthClient) string {
	switch {
	case c.Public:
		return "public"
	case c.Introspect:
		return "introspects"
	}
	return "confidential"
}

func describeClient(c *admin.OAuthClient) string {
	var limit string
	if c.MaxSessions > 0 {
		limit = strconv.FormatInt(c.MaxSessions, 10) + ", then " + c.OnMaxSessions
	}
	text := terminal.Fields(
		"Client", c.ClientID, "Secret", c.ClientSecret, "Name", c.Name, "Type", typeOf(c), "Grants", commas(c.GrantTypes),
		"Scope", c.Scope, "Audience", commas(c.Audience), "Redirect URIs", strings.Join(c.RedirectURIs, " "),
		"Format", c.Format, "Algorithm", c.Algorithm, "Access TTL", c.AccessTTL, "Refresh TTL", c.RefreshTTL,
		"Idle timeout", c.IdleTimeout, "Max sessions", limit, "Created", moment(c.CreatedAt),
	)
	if c.ClientSecret != "" {
		text += "\n\nKeep the secret: it is not shown again."
	}
	return text
}
