package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/clients"
)

func createClientCommand(api *adminFlags) *cobra.Command {
	var wanted admin.ClientSettings
	cmd := clientCommand(api, "create", "Register a client, and show its secret", func(ctx context.Context, client *admin.Client, id string) (admin.OAuthClient, error) {
		wanted.ClientID = id
		return client.CreateClient(ctx, wanted)
	})
	cmd.Example = "  tokengate clients create billing --grant-types client_credentials --scope read"
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	addClientFlags(cmd.Flags(), &wanted)
	cmd.Flags().BoolVar(&wanted.Public, "public", false, "it is a mobile or browser app, and has no secret")
	completeClientFlags(cmd)
	return cmd
}

func updateClientCommand(api *adminFlags) *cobra.Command {
	var cmd *cobra.Command
	cmd = clientCommand(api, "update", "Change the settings that are given, and keep the rest", func(ctx context.Context, client *admin.Client, id string) (admin.OAuthClient, error) {
		current, err := client.GetClient(ctx, id)
		if err == nil {
			err = overlay(&current.ClientSettings, cmd.Flags())
		}
		if err != nil {
			return current, err
		}
		return client.ReplaceClient(ctx, current.ClientSettings)
	})
	addClientFlags(cmd.Flags(), new(admin.ClientSettings))
	completeClientFlags(cmd)
	return cmd
}

// addClientFlags keeps the settings that are there as the defaults.
func addClientFlags(flags *pflag.FlagSet, s *admin.ClientSettings) {
	flags.StringVar(&s.Name, "name", s.Name, "what the login page calls it")
	flags.StringSliceVar(&s.GrantTypes, "grant-types", s.GrantTypes, "any of "+commas(clients.GrantTypes))
	flags.StringVar(&s.Scope, "scope", s.Scope, "the scopes that it may ask for, separated by spaces")
	flags.StringSliceVar(&s.RedirectURIs, "redirect-uris", s.RedirectURIs, "for authorization_code, separated by commas")
	flags.StringSliceVar(&s.Audience, "audience", s.Audience, "its tokens' audiences, separated by commas")
	flags.BoolVar(&s.Introspect, "introspect", s.Introspect, "it may introspect any access token")
	addTermsFlags(flags, &s.Terms)
}

// overlay applies the flags that were given, and drops the stored terms that they leave without a purpose.
func overlay(s *admin.ClientSettings, given *pflag.FlagSet) (err error) {
	stored := new(pflag.FlagSet)
	addClientFlags(stored, s)
	stored.VisitAll(func(flag *pflag.Flag) {
		value := given.Lookup(flag.Name).Value
		switch list, isList := value.(pflag.SliceValue); {
		case !given.Changed(flag.Name):
		case isList:
			err = errors.Join(err, flag.Value.(pflag.SliceValue).Replace(list.GetSlice()))
		default:
			err = errors.Join(err, flag.Value.Set(value.String()))
		}
	})
	if s.Format != "jwt" && !given.Changed("algorithm") {
		s.Algorithm = ""
	}
	if !slices.Contains(s.GrantTypes, clients.RefreshToken) && !given.Changed("refresh-ttl") {
		s.RefreshTTL = ""
	}
	if s.MaxSessions == 0 && !given.Changed("on-max-sessions") {
		s.OnMaxSessions = ""
	}
	return err
}
