package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/internal/terminal"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
)

func inspectCommand() *cobra.Command {
	var api adminFlags
	var given, issuer string
	cmd := &cobra.Command{
		Use:   "inspect [TOKEN]",
		Short: "Say whether a token is active, and why a proxy would refuse it",
		Long:  "Say whether a token is active, and why a proxy would refuse it.\nWith no TOKEN, it reads any number from standard input. It exits with 3 if one is inactive.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // an unquoted "Bearer TOKEN" is two
				if given != "" || len(strings.Fields(unwrap(strings.Join(args, " ")))) != 1 {
					return errors.New("give one token, or any number on standard input")
				}
				given = strings.Join(args, " ")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: api.run(func(ctx context.Context, client *admin.Client, _ []string) error {
			tokens, err := readTokens(ctx, cmp.Or(given, "-"))
			if err != nil {
				return err
			}
			outcomes := forEach(ctx, "Inspecting", tokens, func(ctx context.Context, text string) (admin.Inspection, error) {
				return client.InspectAt(ctx, issuer, text)
			})
			switch only := outcomes[0]; {
			case len(tokens) > 1:
				err = report(&api, outcomes, tabulateInspections(outcomes))
			case only.err != nil:
				err = only.err
			default:
				err = api.print(only.Answer, describeInspection(only.Answer, tokens[0].text))
			}
			if err == nil && slices.ContainsFunc(outcomes, func(o outcome[admin.Inspection]) bool { return o.Answer.State != "active" }) {
				return errNegative
			}
			return err
		}),
	}
	api.add(cmd)
	cmd.Flags().Func("token", "the `TOKEN`; - reads standard input", once(&given))
	cmd.Flags().StringVar(&issuer, "issuer", "", "judge it by the outside issuer with this name (default any)")
	return cmd
}

var explanations = map[reason.Reason]string{
	reason.Malformed: "It is no token that this service takes, or it was cut short or altered.",
	reason.Unknown:   "The service has no record of it: it comes from another deployment, is forged, or ended too long ago to say how.",
	reason.Expired:   "It is past its expiry. The client must refresh it, or log in again.",
	reason.Revoked:   "It was revoked. The audit log says by whom, and why.",
	reason.Kicked:    "Its subject logged in again, and max_sessions ended this session to make room.",
	reason.Idle:      "Its session went unused for longer than its idle_timeout.",
	reason.Invalid:   "It fails verification, or is no access token.",
	reason.Premature: "It is not valid yet.",
	reason.Issuer:    "It is from an issuer that the service does not know.",
	reason.Audience:  "It is not meant for the issuer's audience.",
}

// explain answers "why was this request refused?".
func explain(i *admin.Inspection, text string) string {
	refusal := reason.Named(i.Reason)
	switch {
	case strings.HasPrefix(text, token.SecretPrefix):
		return "It is an OAuth client's secret. The client must exchange it for a token at /oauth2/token."
	case i.TokenUse == "refresh" && i.State == "active":
		return "It is a refresh token, which proxies refuse as malformed. The client must send its access token."
	case i.TokenUse == "refresh" && refusal == reason.Revoked:
		return "This refresh token has been spent, or its session was revoked."
	case i.State == "active":
		return "Proxies admit it. A route may still refuse it for its scope, roles, audience or issuer, or by a rate limit: the refusal's reason says which."
	case refusal == reason.Unknown && i.Issuer != "":
		return "Its issuer does not vouch for it."
	}
	return explanations[refusal]
}

func describeInspection(i *admin.Inspection, text string) string {
	s := cmp.Or(i.Session, new(admin.Session))
	return terminal.Fields(
		"State", i.State, "Reason", i.Reason, "Why", explain(i, text), "Hint", i.Hint,
		"Issuer", i.Issuer, "Subject", s.Subject, "Username", s.Username, "Client", s.ClientID,
		"Scope", s.Scope, "Roles", commas(s.Roles), "Audience", commas(s.Audience),
		"Device", s.Device, "Name", s.Name, "Plan", s.Plan, "Extensions", string(s.Extensions),
		"Use", i.TokenUse, "Format", s.Format, "Session", cmp.Or(i.SessionID, i.SID), "Token id", i.JTI,
		"Issued", moment(s.IssuedAt), "Last used", moment(s.LastUsedAt), "Token expires", moment(i.TokenExpiresAt),
		"Idle at", moment(s.IdleAt), "Session ends", moment(s.ExpiresAt),
	)
}

func tabulateInspections(outcomes []outcome[admin.Inspection]) string {
	rows := make([][]string, len(outcomes))
	for n, o := range outcomes {
		i := cmp.Or(o.Answer, &admin.Inspection{State: "failed"})
		subject := cmp.Or(i.Session, new(admin.Session)).Subject
		rows[n] = []string{strconv.Itoa(o.Line), i.State, i.Reason, i.TokenUse, i.Issuer, subject, cmp.Or(i.SessionID, i.SID), stamp(i.TokenExpiresAt), i.Hint}
	}
	return terminal.Table([]string{"LINE", "STATE", "REASON", "USE", "ISSUER", "SUBJECT", "SESSION", "EXPIRES", "HINT"}, rows)
}
