package main

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/tokengate/tokengate/controlplane/admin"
)

// once refuses a repeated flag, whose earlier targets would silently stay live.
func once(field *string) func(string) error {
	return func(value string) error {
		if *field != "" {
			return errors.New("give it once, and run the command for each target")
		}
		if value == "" {
			return errors.New("it is blank") // and leaving it out could widen the revocation
		}
		*field = value
		return nil
	}
}

// addTermsFlags keeps the terms that are there as the defaults.
func addTermsFlags(flags *pflag.FlagSet, t *admin.Terms) {
	flags.StringVar(&t.AccessTTL, "access-ttl", t.AccessTTL, "how long a token lives (default 15m)")
	flags.StringVar(&t.RefreshTTL, "refresh-ttl", t.RefreshTTL, "how long a session can be refreshed")
	flags.StringVar(&t.IdleTimeout, "idle-timeout", t.IdleTimeout, "how long a session may go unused")
	flags.StringVar(&t.Format, "format", t.Format, "opaque (the default), jwt or, but for a client, cookie")
	flags.StringVar(&t.Algorithm, "algorithm", t.Algorithm, "of a JWT: ES256 (the default) or RS256")
	flags.Int64Var(&t.MaxSessions, "max-sessions", t.MaxSessions, "the most sessions that a subject may have")
	flags.StringVar(&t.OnMaxSessions, "on-max-sessions", t.OnMaxSessions, "kick (the default) ends the oldest; refuse starts no more")
}
