package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane/admin"
)

func revokeCommand() *cobra.Command {
	var api adminFlags
	var request admin.RevokeRequest
	cmd := &cobra.Command{
		Use:   "revoke --token TOKEN | --session-id ID | --subject SUBJECT",
		Short: "End sessions, and return once no proxy admits them",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				// Cobra's own message would print the argument, which is likely a token.
				return fmt.Errorf("say what to revoke with --token, --session-id or --subject; got %d without a flag", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := api.connect()
			if err != nil {
				return err
			}
			if request.Token == "-" {
				text, err := io.ReadAll(io.LimitReader(os.Stdin, 16<<10))
				if err != nil {
					return fmt.Errorf("read the token: %w", err)
				}
				request.Token = strings.TrimSpace(string(text))
			}
			revocation, err := client.Revoke(cmd.Context(), request)
			if err != nil {
				return err
			}
			return api.print(revocation, summarise(revocation.Revoked))
		},
	}
	api.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&request.Token, "token", "", `end this token's session; "-" reads it from standard input`)
	flags.StringVar(&request.SessionID, "session-id", "", "end this session")
	flags.StringVar(&request.Subject, "subject", "", "end all of this subject's sessions")
	flags.StringVar(&request.Reason, "reason", "", "why, for the service's log")
	cmd.MarkFlagsOneRequired("token", "session-id", "subject")
	cmd.MarkFlagsMutuallyExclusive("token", "session-id", "subject")
	return cmd
}

func summarise(revoked int) string {
	switch revoked {
	case 0:
		return "Found no live session."
	case 1:
		return "Revoked 1 session. No proxy admits it now."
	default:
		return fmt.Sprintf("Revoked %d sessions. No proxy admits them now.", revoked)
	}
}
