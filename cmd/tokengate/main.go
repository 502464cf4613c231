// Command tokengate is the control service, a local demo, and the admin's tools.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/internal/jsonlog"
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	redis.SetLogger(silence{})

	root := rootCommand()
	accepted := watchForRun(root)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !*accepted {
		err = withCode(exitUsage, err)
	}
	complain(err.Error())
	code := exitCode(err)
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case code == exitUsage:
		complain(fmt.Sprintf("see %q", cmd.CommandPath()+" --help"))
	}
	return code
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "tokengate",
		Short:         "Token checks inside Envoy, with revocation that holds",
		Long:          "Token checks inside Envoy, with revocation that holds.\n\n" + exitCodes,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		serveCommand(), devCommand(), echoCommand(), generateCommand(), versionCommand(),
		issueCommand(), inspectCommand(), revokeCommand(), sessionsCommand(), clientsCommand(), doctorCommand(), sweepCommand(),
	)
	return root
}

// silence drops go-redis's own lines. The errors behind them reach our log anyway.
type silence struct{}

func (silence) Printf(context.Context, string, ...any) {}

func newLog() *slog.Logger { return jsonlog.New(os.Stderr) }
