package main

import (
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane"
	"github.com/tokengate/tokengate/controlplane/settings"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the control service",
		Long: `Run the control service.

Each flag is also a variable, such as TOKENGATE_ADMIN_LISTEN, and a key in the
--config file. Secrets are never flags, and each has a _FILE twin:

  TOKENGATE_SECRET                protects tokens and signing keys; 32 characters or more
  TOKENGATE_ADMIN_KEY             bearer key of the admin API
  TOKENGATE_FILTER_KEY            bearer key of the filter's calls
  TOKENGATE_SESSION_KEY           optional; the admin API for single subjects
  TOKENGATE_REDIS_PASSWORD        optional
  TOKENGATE_CACHE_REDIS_PASSWORD  optional; for --cache-redis

Sentinels have their own: TOKENGATE_REDIS_SENTINEL_PASSWORD and
TOKENGATE_CACHE_REDIS_SENTINEL_PASSWORD.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := settings.Load(cmd.Flags(), os.LookupEnv)
			if err != nil {
				return err
			}
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(400) // the live heap is a few megabytes, so the default collects all the time
			}
			if os.Getenv("GOMEMLIMIT") == "" {
				debug.SetMemoryLimit(512 << 20) // above all that the bounds let calls hold
			}
			service, err := controlplane.Start(cmd.Context(), &config, newLog())
			if err != nil {
				return err
			}
			return service.Run(cmd.Context())
		},
	}
	settings.AddFlags(cmd.Flags())
	completeRedisModes(cmd)
	return cmd
}
