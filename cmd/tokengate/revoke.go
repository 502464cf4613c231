package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/internal/terminal"
)

func revokeCommand() *cobra.Command {
	var api adminFlags
	var request admin.RevokeRequest
	cmd := &cobra.Command{
		Use:   "revoke --token TOKEN | --session-id ID | --subject SUBJECT | --client-id ID | --jti ID | --sid ID | --all",
		Short: "End sessions, and return once no proxy admits them",
		Example: `  tokengate revoke --subject alice --reason "password changed"
  tokengate revoke --token - < leaked-tokens.txt`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch named := request.Token + request.SessionID + request.Subject + request.ClientID + request.JTI + request.SID; {
			case len(args) > 0: // cobra's message would quote it
				return errors.New("revoke takes no arguments: give a token with --token")
			case named != "" || request.All:
			case terminal.Is(os.Stdin) || cmd.Flags().Changed("all"):
				return errors.New("name what to revoke: --token, --session-id, --subject, --client-id, --jti, --sid or --all")
			default:
				request.Token = "-"
			}
			return nil
		},
		RunE: api.run(func(ctx context.Context, client *admin.Client, _ []string) error {
			if request.Token != "" {
				return revokeTokens(ctx, &api, client, request)
			}
			if deed := sweepingDeed(&request); deed != "" {
				if err := api.confirm(ctx, client, deed); err != nil {
					return err
				}
			}
			return revoke(ctx, &api, client, request)
		}),
	}
	api.add(cmd)
	api.addYes(cmd)
	flags := cmd.Flags()
	flags.Func("token", "end the session of this `TOKEN`; - reads any number from standard input", once(&request.Token))
	flags.Func("session-id", "end the session with this `ID`", once(&request.SessionID))
	flags.Func("subject", "end all sessions of this `SUBJECT`", once(&request.Subject))
	flags.Func("client-id", "end all sessions of the client with this `ID`; with --subject, only that subject's", once(&request.ClientID))
	flags.StringVar(&request.Reason, "reason", "", "why, for the service's log")
	flags.Func("device", "with --subject: end only the sessions of this `DEVICE`", once(&request.Device))
	flags.Func("except-session-id", "with --subject: spare the session with this `ID`", once(&request.ExceptSessionID))
	flags.Func("block-for", "with --subject: refuse its logins for this `DURATION`", once(&request.BlockFor))
	flags.Func("issuer", "revoke tokens of the outside issuer with this `NAME`", once(&request.Issuer))
	flags.Func("jti", "with --issuer: revoke the token with this `ID`", once(&request.JTI))
	flags.Func("sid", "with --issuer: revoke the tokens of the provider's session with this `ID`", once(&request.SID))
	flags.BoolVar(&request.All, "all", false, "end all of tokengate's own sessions; with --issuer, revoke all its tokens so far")
	cmd.MarkFlagsMutuallyExclusive("token", "session-id", "subject", "jti", "sid", "all")
	cmd.MarkFlagsMutuallyExclusive("token", "session-id", "client-id", "jti", "sid", "all")
	completeFlag(cmd, "client-id", api.clientIDs)
	return cmd
}

// sweepingDeed describes a revocation that goes beyond one subject. It is empty for any other.
func sweepingDeed(r *admin.RevokeRequest) string {
	switch {
	case r.All && admin.IsOutside(r.Issuer):
		return fmt.Sprintf("revoke every token of the issuer %q", r.Issuer)
	case r.All:
		return "end every session of tokengate's own, API keys included"
	case r.ClientID != "" && r.Subject == "":
		return fmt.Sprintf("end every session of the client %q", r.ClientID)
	}
	return ""
}

func revoke(ctx context.Context, api *adminFlags, client *admin.Client, request admin.RevokeRequest) error {
	revocation, err := patiently("Revoking", func() (admin.Revocation, error) { return client.Revoke(ctx, request) })
	if err != nil {
		return unsure(err)
	}
	if revocation.Revoked == nil && (request.Token != "" || admin.IsOutside(request.Issuer)) {
		return api.print(revocation, "Revoked. No proxy admits such a token now.")
	}
	if request.ClientID != "" && request.Subject == "" { // there is no count to show up a typo
		return api.print(revocation, fmt.Sprintf("Revoked. No proxy admits any session whose client id is exactly %q now.", request.ClientID))
	}
	return api.print(revocation, summarise(revocation.Revoked, request.BlockFor))
}

func revokeTokens(ctx context.Context, api *adminFlags, client *admin.Client, request admin.RevokeRequest) error {
	tokens, err := readTokens(ctx, request.Token)
	if err != nil {
		return err
	}
	if len(tokens) == 1 {
		request.Token = tokens[0].text
		return revoke(ctx, api, client, request)
	}
	outcomes := forEach(ctx, "Revoking", tokens, func(ctx context.Context, text string) (admin.Revocation, error) {
		one := request
		one.Token = text
		return client.Revoke(ctx, one)
	})

	failed, dead, outside := 0, 0, 0
	for _, o := range outcomes {
		switch {
		case o.err != nil:
			failed++
		case o.Answer.Revoked == nil:
			outside++
		case *o.Answer.Revoked == 0:
			dead++
		}
	}
	if failed == 0 {
		summary := fmt.Sprintf("Revoked %d tokens, of which %d had no live session. No proxy admits them now.", len(tokens), dead)
		if outside > 0 {
			summary += fmt.Sprintf(" %d were not tokengate's, and were taken for an outside issuer's exactly as written.", outside)
		}
		return report(api, outcomes, summary)
	}
	return errors.Join(report(api, outcomes, ""), fmt.Errorf("%d of %d tokens may still be live; the others are revoked", failed, len(tokens)))
}

func summarise(revoked *int, blockFor string) string {
	if blockFor != "" {
		return summarise(revoked, "") + " Logins are blocked for " + blockFor + "."
	}
	if revoked == nil {
		return "Revoked. No proxy admits the sessions now."
	}
	switch *revoked {
	case 0:
		return "Found no live session."
	case 1:
		return "Revoked 1 session. No proxy admits it now."
	default:
		return fmt.Sprintf("Revoked %d sessions. No proxy admits them now.", *revoked)
	}
}
