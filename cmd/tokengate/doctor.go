package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/doctor"
	"github.com/tokengate/tokengate/controlplane/settings"
)

type doctorFlags struct {
	adminFlags
	gateway, token string
	remote, strict bool
	claims         admin.Claims
}

func doctorCommand() *cobra.Command {
	var f doctorFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check Redis, the secrets, each issuer and a gateway, and name the fixes",
		Long: `Check Redis, the secrets, each issuer and a gateway, and name the fixes.

Given serve's flags, variables or file, it examines those, and needs no running
service. Given only an admin key, or with dev running, it asks the service to
examine its own. It exits with 3 if it finds an error.`,
		Example: "  tokengate doctor --config tokengate.yaml\n  tokengate doctor --gateway https://api.example/orders",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.examine(cmd.Context(), cmd.Flags()) },
	}
	f.add(cmd)
	flags := cmd.Flags()
	flags.Func("gateway", "issue a token, use it at this `URL`, and revoke it", once(&f.gateway))
	flags.StringVar(&f.claims.Scope, "scope", "", "with --gateway: scopes that the route needs, separated by spaces")
	flags.StringSliceVar(&f.claims.Roles, "roles", nil, "with --gateway: roles that the route needs")
	flags.StringSliceVar(&f.claims.Audience, "audience", nil, "with --gateway: the audience that the route needs")
	flags.Func("token", "try the issuers' settings on this outside `TOKEN`; - reads standard input", once(&f.token))
	flags.BoolVar(&f.remote, "remote", false, "ask the running service, whatever variables are set")
	flags.BoolVar(&f.strict, "strict", false, "exit with 3 on a warning too")
	serveFlags().VisitAll(func(flag *pflag.Flag) {
		flags.AddFlag(flag)
		cmd.MarkFlagsMutuallyExclusive("remote", flag.Name)
	})
	completeRedisModes(cmd)
	return cmd
}

func serveFlags() *pflag.FlagSet {
	flags := new(pflag.FlagSet)
	settings.AddFlags(flags)
	return flags
}

// hasServeSettings leaves out the bearer keys, which callers have too.
func hasServeSettings(flags *pflag.FlagSet) (has bool) {
	serveFlags().VisitAll(func(flag *pflag.Flag) {
		has = has || flags.Changed(flag.Name) || os.Getenv(settings.Variable(flag.Name)) != ""
	})
	return has || os.Getenv("TOKENGATE_SECRET")+os.Getenv("TOKENGATE_SECRET_FILE") != ""
}

func (f *doctorFlags) examine(ctx context.Context, flags *pflag.FlagSet) error {
	sample, err := f.sample(ctx)
	if err == nil && f.gateway != "" {
		err = vetURL("--gateway", f.gateway)
	}
	if err != nil {
		return err
	}

	var checkup admin.Checkup
	var heading string
	client, connectErr := f.connect()
	if f.remote || !hasServeSettings(flags) && (f.address() != "" || !errors.Is(connectErr, errNoKey)) {
		if connectErr != nil {
			return connectErr
		}
		heading = "The service at " + client.URL() + " examined its own settings."
		checkup, err = patiently("Examining", func() (admin.Checkup, error) { return client.Checkup(ctx, admin.CheckupRequest{Token: sample}) })
		if exitCode(err) == exitUnavailable {
			return fmt.Errorf("%w\nif the service does not start, give doctor the same flags and variables as serve", suggestCA(err))
		}
	} else {
		heading = "Examined the flags, variables and file given here. --remote asks a running service for its own."
		config, mistakes := settings.Load(flags, os.LookupEnv)
		checkup.Checks, err = patiently("Examining", func() ([]doctor.Check, error) { return doctor.Examine(ctx, &config, mistakes, sample), nil })
		if len(config.AdminKeys) > 0 && config.AdminListen != "" {
			client, connectErr = f.connectTo(cmp.Or(f.address(), adminURL(&config)), config.AdminKeys[0])
		}
	}
	if err == nil && f.gateway != "" {
		var check doctor.Check
		check, err = patiently("Trying the gateway", func() (doctor.Check, error) { return f.tryGateway(ctx, &trial{client, connectErr, f.claims}) })
		checkup.Checks = append(checkup.Checks, check)
	}
	if ctx.Err() != nil { // its findings would be the interruption's
		return errors.New("interrupted")
	} else if err != nil {
		return err
	}
	return f.conclude(heading, checkup)
}

func (f *doctorFlags) sample(ctx context.Context) (string, error) {
	if f.token == "" {
		return "", nil
	}
	tokens, err := readTokens(ctx, f.token)
	if err != nil {
		return "", err
	}
	if len(tokens) > 1 {
		return "", withCode(exitUsage, errors.New("doctor takes one token"))
	}
	return tokens[0].text, nil
}

// adminURL is where a service with these settings answers on this machine.
func adminURL(config *settings.Settings) string {
	host, port, _ := net.SplitHostPort(config.AdminListen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if config.AdminTLS.Given() {
		return "https://" + net.JoinHostPort(host, port)
	}
	return "http://" + net.JoinHostPort(host, port)
}
