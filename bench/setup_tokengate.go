package main

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"time"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/shared/token"
)

const tokengateName = "tokengate"

// tokengate is the built product, with every setting at its default.
type tokengate struct {
	*setup
	service *stack.Service
	admin   *admin.Client
}

func filterCounter(name string) string { return "wasmcustom.tokengate_" + name + "_total" }

func (l *lab) startTokengate(ctx context.Context) (*tokengate, error) {
	sessions, err := l.startStore(ctx)
	if err != nil {
		return nil, err
	}
	return l.startTokengateOn(ctx, sessions)
}

func (l *lab) startTokengateOn(ctx context.Context, sessions store) (*tokengate, error) {
	return l.startReplica(ctx, sessions, stack.NewKeys())
}

func (l *lab) startReplica(ctx context.Context, sessions store, keys stack.Keys, flags ...string) (*tokengate, error) {
	return l.startService(ctx, stack.ServiceOptions{RedisURL: sessions.server.URL(), Keys: keys, Args: flags}, sessions.server.Pid())
}

func (l *lab) startService(ctx context.Context, options stack.ServiceOptions, redisPids ...int) (*tokengate, error) {
	options.Binary = filepath.Join(l.build, "tokengate")
	service, err := stack.StartService(ctx, options)
	if err != nil {
		return nil, err
	}
	l.onClose(service.Stop)

	t := &tokengate{service: service, admin: admin.NewClient(service.AdminURL(), options.Keys.Admin)}
	t.setup = &setup{
		name: tokengateName,
		envoy: stack.EnvoyOptions{
			FilterKey: options.Keys.Filter,
			Config:    envoy.Options{Control: []string{service.FilterAddr}, Module: filepath.Join(l.build, "tokengate.wasm")},
		},
		backend: append([]int{service.Pid()}, redisPids...),
		issue: func(ctx context.Context, n int) ([]string, error) {
			return collect(ctx, n, func() (string, error) { return t.logIn(ctx) })
		},
		forge:          forgeToken,
		prepare:        awaitBloomFilter,
		hitCounter:     filterCounter("hits"),
		lookupCounters: []string{filterCounter("misses"), filterCounter("checks")},
	}
	return t, nil
}

// withJWTs is the same service, issuing ES256 JWTs.
func (t *tokengate) withJWTs() *setup {
	s := t.issuing(func(request *admin.IssueRequest) { request.Format = "jwt" })
	s.name += " with JWTs"
	return s
}

// issuing is the same service, with a change to each login.
func (t *tokengate) issuing(change func(*admin.IssueRequest)) *setup {
	s := *t.setup
	s.issue = func(ctx context.Context, n int) ([]string, error) {
		return collect(ctx, n, func() (string, error) {
			request := newLogin()
			change(&request)
			issued, err := t.admin.Issue(ctx, request)
			return issued.AccessToken, err
		})
	}
	return &s
}

// logIn returns the access token of a new user.
func (t *tokengate) logIn(ctx context.Context) (string, error) {
	issued, err := t.admin.Issue(ctx, newLogin())
	return issued.AccessToken, err
}

// newLogin is a new user's, with a refresh token.
func newLogin() admin.IssueRequest {
	u := newUser()
	return admin.IssueRequest{
		Subject: u.subject, Username: u.name, ClientID: clientID, Scope: scope, Roles: roles,
		AccessTTL: accessTTL.String(), RefreshTTL: refreshTTL.String(),
	}
}

func forgeToken() (string, error) { return forgeTokenFor(accessTTL), nil }

func forgeTokenFor(life time.Duration) string {
	forged := token.Token{Expiry: time.Now().Add(life).UnixMilli()}
	for _, field := range [][]byte{forged.Session.Subject[:], forged.Session.Serial[:], forged.Random[:], forged.MAC[:]} {
		copy(field, randomBytes(len(field)))
	}
	return forged.String()
}

// awaitBloomFilter keeps the worker busy, since an idle one fetches nothing,
// until it has its Bloom filter.
func awaitBloomFilter(ctx context.Context, g *gateway, liveToken string) error {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if err := g.expect(ctx, liveToken, http.StatusOK); err != nil {
			return err
		}
		counters, err := g.Stats(ctx)
		if err != nil || counters[filterCounter("bloom_loads")] > 0 {
			return err
		}
	}
	return errors.New("the worker did not load a Bloom filter")
}
