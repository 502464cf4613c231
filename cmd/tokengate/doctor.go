package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"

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
		has = has || flags.Changed(flag.Name) || os.Getenv("TOKENGATE_"+strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))) != ""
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

func (f *doctorFlags) tryGateway(ctx context.Context, session doctor.Session) (doctor.Check, error) {
	secure, err := f.trust()
	if err != nil {
		return doctor.Check{}, err
	}
	return doctor.TryGateway(ctx, &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, ForceAttemptHTTP2: true}, f.gateway, session), nil
}

func (f *doctorFlags) conclude(heading string, checkup admin.Checkup) error {
	if err := f.print(checkup, describeCheckup(heading, checkup.Checks)); err != nil {
		return err
	}
	if slices.ContainsFunc(checkup.Checks, func(c doctor.Check) bool { return worstOf(c) == doctor.Error || f.strict && len(c.Findings) > 0 }) {
		return errNegative
	}
	return nil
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

// trial is the session that doctor tries at a gateway.
type trial struct {
	client      *admin.Client
	unconnected error
	claims      admin.Claims
}

func (t *trial) Issue(ctx context.Context) (string, error) {
	if t.unconnected != nil {
		return "", t.unconnected
	}
	t.claims.Subject = "tokengate-doctor"
	issued, err := t.client.Issue(ctx, admin.IssueRequest{Claims: t.claims, Terms: admin.Terms{AccessTTL: "1m"}})
	return issued.AccessToken, err
}

func (t *trial) Revoke(ctx context.Context, token string) error {
	_, err := t.client.Revoke(ctx, admin.RevokeRequest{Token: token, Reason: "the end of doctor's trial"})
	return err
}
