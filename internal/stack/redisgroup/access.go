package redisgroup

import (
	"crypto/rand"
	"net/url"
)

// The names of the service's users, if the group has an ACL, and of what the Sentinels watch.
const (
	User         = "tokengate"
	SentinelUser = "tokengate-sentinel"
	MasterName   = "tokens"
)

// Access is what the service needs to use a group. What does not apply is empty.
type Access struct {
	Mode                       Mode
	URL                        string
	Password, SentinelPassword string
	CAFile, CertFile, KeyFile  string
}

// Flags returns the flags of `tokengate serve` that go with --redis URL.
func (a Access) Flags() []string {
	flags := []string{"--redis-mode", string(a.Mode)}
	if a.CAFile != "" {
		flags = append(flags, "--redis-ca-file", a.CAFile, "--redis-cert-file", a.CertFile, "--redis-key-file", a.KeyFile)
	}
	return flags
}

// Env returns the variables of `tokengate serve`, as NAME=value.
func (a Access) Env() (env []string) {
	if a.Password != "" {
		env = append(env, "TOKENGATE_REDIS_PASSWORD="+a.Password)
	}
	if a.SentinelPassword != "" {
		env = append(env, "TOKENGATE_REDIS_SENTINEL_PASSWORD="+a.SentinelPassword)
	}
	return env
}

func (g *Group) newAccess() Access {
	access := Access{Mode: g.options.Mode}
	address, query := url.URL{Scheme: "redis"}, url.Values{}
	if c := g.certificates; c != nil {
		address.Scheme = "rediss"
		access.CAFile, access.CertFile, access.KeyFile = c.CAFile, c.CertFile, c.KeyFile
	}
	if g.options.ACL != nil {
		address.User, access.Password = url.User(User), rand.Text()
	}

	seeds := g.Nodes[:g.options.Primaries]
	if g.options.Mode == Sentinel {
		seeds = g.Sentinels
		query.Set("master_name", MasterName)
		if g.options.ACL != nil {
			query.Set("sentinel_username", SentinelUser)
			access.SentinelPassword = rand.Text()
		}
	}
	for _, seed := range seeds[1:] {
		query.Add("addr", seed.PublicAddr)
	}
	address.Host, address.RawQuery = seeds[0].PublicAddr, query.Encode()
	access.URL = address.String()
	return access
}
