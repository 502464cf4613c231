package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tokengate/tokengate/controlplane/store"
)

// Cache says where rate limits live. The store's credentials go to no other URL.
func (s *Settings) Cache() store.Options {
	if s.SeparateCache.URL == "" {
		return s.Store
	}
	options := s.SeparateCache
	options.Namespace = s.Store.Namespace
	return options
}

// redisSettings are those that the store and the cache each have, beside the URL.
func redisSettings(name string, o *store.Options) []setting {
	return []setting{
		{name + "-mode", "", "single, sentinel or cluster (default single)", redisMode(&o.Mode)},
		{name + "-ca-file", "", "authorities of --" + name + "'s certificates (default the system's)", text(&o.CAFile)},
		{name + "-cert-file", "", "client certificate for --" + name, text(&o.CertFile)},
		{name + "-key-file", "", "key of --" + name + "-cert-file", text(&o.KeyFile)},
		{name: name + "-password", apply: text(&o.Password)},
		{name: name + "-sentinel-password", apply: text(&o.SentinelPassword)},
	}
}

var redisModes = []store.Mode{store.Single, store.Sentinel, store.Cluster}

func redisMode(field *store.Mode) func(string) error {
	return func(value string) error {
		if *field = store.Mode(value); !slices.Contains(redisModes, *field) {
			return errors.New("must be single, sentinel or cluster")
		}
		return nil
	}
}

func (s *Settings) setAcks(value string) error {
	acks, err := strconv.ParseUint(value, 10, 8)
	if err != nil {
		return errors.New("must be a number of Redis replicas, such as 1")
	}
	s.Store.Acks = new(int(acks))
	return nil
}

func redisURL(field *string, passwordSetting string) func(string) error {
	return func(value string) error {
		// The parser's own message would quote the URL, and any password in it.
		parsed, err := url.Parse(value)
		if err != nil || !slices.Contains([]string{"redis", "rediss", "unix"}, parsed.Scheme) {
			return errors.New("must be a URL such as redis://127.0.0.1:6379")
		}
		// A password that holds / ? or # leaves its @ beyond the host.
		if _, has := parsed.User.Password(); has || parsed.User == nil && parsed.Host != "" && strings.Contains(value, "@") {
			return fmt.Errorf("must not hold a password: put it in %s", Variable(passwordSetting))
		}
		*field = value
		return nil
	}
}

// checkRedis judges each Redis's settings together.
func (s *Settings) checkRedis(all sources) (mistakes []error) {
	for name, options := range map[string]*store.Options{"redis": &s.Store, "cache-redis": &s.SeparateCache} {
		if options.Mode != "" && !slices.Contains(redisModes, options.Mode) {
			continue // already reported, and a good URL would be blamed for it
		}
		if err := options.Check(); err != nil && options.URL != "" {
			_, origin := all.first(name)
			mistakes = append(mistakes, fmt.Errorf("%s is not usable: %w", cmp.Or(origin, "--"+name), err))
		}
	}
	// A forgotten URL would put rate limits among the sessions.
	if _, origin := all.first("cache-redis"); origin == "" {
		for _, stray := range redisSettings("cache-redis", new(store.Options)) {
			value, origin := all.first(stray.name)
			if stray.usage == "" {
				value, origin, _ = all.secret(stray.name)
			}
			if value != "" {
				mistakes = append(mistakes, fmt.Errorf("%s is set, but --cache-redis is not", origin))
			}
		}
	}
	return mistakes
}
