package main

import (
	"net"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/internal/dev"
)

// echoCommand is the upstream of the Compose demo.
func echoCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:    "echo",
		Short:  "Answer each request with a description of it",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", address)
			if err != nil {
				return err
			}
			return dev.ServeEcho(cmd.Context(), listener)
		},
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8000", "address to listen on")
	return cmd
}
