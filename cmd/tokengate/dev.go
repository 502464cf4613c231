package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane/settings"
	"github.com/tokengate/tokengate/internal/dev"
)

const welcome = `
tokengate is running, with its gateway at http://%[2]s. Ctrl-C stops it.
In another terminal, get a token, call the gateway, and revoke the token:

  TOKEN=$(%[1]s issue --subject alice)
  curl -i -H "Authorization: Bearer $TOKEN" http://%[2]s/
  %[1]s revoke --token "$TOKEN"

Then call the gateway again. The console is at http://%[3]s/console/,
and its key is the admin_key in %[4]s.

`

func devCommand() *cobra.Command {
	options := &dev.Options{Log: newLog(), EnvoyLog: os.Stderr}
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run Redis, the control service, Envoy and an echo upstream on this machine",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			contact, err := dev.ContactPath()
			if err != nil {
				return err
			}
			options.Ready = func() { fmt.Printf(welcome, shellQuote(self), options.Gateway, options.AdminListen, contact) }
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP) // its terminal has closed
			defer stop()
			return dev.Run(ctx, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Gateway, "gateway", "127.0.0.1:8080", "address of Envoy")
	flags.StringVar(&options.Listen, "listen", settings.DefaultListen, "address of the OAuth endpoints")
	flags.StringVar(&options.AdminListen, "admin-listen", settings.DefaultAdminListen, "address of the admin API")
	flags.StringVar(&options.FilterListen, "filter-listen", settings.DefaultFilterListen, "address for the filter's calls")
	flags.StringVar(&options.LoginURL, "login-url", "", "page to which /oauth2/authorize sends browsers")
	return cmd
}
