package main

import (
	"context"
	"log"
	"log/slog"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/keyring"
	"github.com/tokengate/tokengate/controlplane/sessions"
	storage "github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/internal/stack"
)

// keptTokens is how many of each growth's tokens are kept, evenly spread.
const keptTokens = 50_000

// A population is a Redis that is filled by the service's own code for a login, without HTTP.
type population struct {
	store
	keys   stack.Keys
	rules  *sessions.Service
	size   int
	tokens []string // some of the last growth's
}

func (l *lab) startPopulation(ctx context.Context) (*population, error) {
	redis, err := l.startStore(ctx)
	if err != nil {
		return nil, err
	}
	silent := slog.New(slog.DiscardHandler)
	p := &population{store: redis, keys: stack.NewKeys(), rules: &sessions.Service{Audit: audit.New(silent)}}
	options := storage.Options{URL: redis.server.URL(), Namespace: storage.Namespace(strings.TrimSuffix(namespace, ":"))}
	if p.rules.Store, err = storage.Open(ctx, options, silent); err != nil {
		return nil, err
	}
	l.onClose(func() { _ = p.rules.Store.Close() })
	p.rules.Keys, err = keyring.Open(ctx, p.rules.Store, []string{p.keys.Secret})
	return p, err
}

// growTo logs new users in, each with a refresh token.
func (p *population) growTo(ctx context.Context, size int) error {
	log.Printf("logging in %s users", count(size-p.size))
	logins := int64(size - p.size)
	p.tokens, p.size = make([]string, min(logins, keptTokens)), size
	spacing := logins / int64(len(p.tokens))
	terms := &record.Terms{AccessMs: accessTTL.Milliseconds(), RefreshMs: refreshTTL.Milliseconds()}

	var started atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range 256 {
		group.Go(func() error {
			for i := started.Add(1) - 1; i < logins; i = started.Add(1) - 1 {
				u := newUser()
				issued, err := p.rules.Issue(ctx, &record.Claims{Subject: u.subject, Username: u.name, ClientId: clientID, Scope: scope, Roles: roles}, terms)
				if err != nil {
					return err
				}
				if i%spacing == 0 && int(i/spacing) < len(p.tokens) {
					p.tokens[i/spacing] = issued.Access
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (p *population) dropSnapshot(ctx context.Context) error {
	return p.Del(ctx, namespace+"bloom:{all}:snapshot").Err()
}
