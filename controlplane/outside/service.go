// Package outside judges the tokens of outside identity providers, shields the providers
// from load, and makes their tokens revocable. docs/outside.md is the guide.
package outside

import (
	"context"
	"log/slog"
	"sync"

	"github.com/tokengate/tokengate/controlplane/keyring"
	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/store"
)

// Service is safe for concurrent use.
type Service struct {
	own     *sessions.Service
	store   *store.Store
	cache   *store.Cache
	ring    *keyring.Ring
	issuers []*issuer
	log     *sparseLog

	openIssuers []string // every sync carries them

	screening sync.Mutex // of notices

	// Calls to providers outlive the checks that start them.
	lifetime   context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// New makes no call, so it succeeds whichever providers are down.
func New(configs []provider.Config, own *sessions.Service, cache *store.Cache, log *slog.Logger) *Service {
	s := &Service{own: own, store: own.Store, cache: cache, ring: own.Keys, log: &sparseLog{log: log}}
	s.lifetime, s.stop = context.WithCancel(context.Background())
	for _, config := range configs {
		is := newIssuer(config, log)
		s.issuers = append(s.issuers, is)
		if is.provider.Introspects() && !is.RegisteredOnly {
			s.openIssuers = append(s.openIssuers, is.Name)
		}
	}
	return s
}

// Close abandons the calls under way, for another replica to take over.
func (s *Service) Close() {
	s.stop()
	s.background.Wait()
	for _, is := range s.issuers {
		is.provider.Close()
	}
}

// HasIssuers reports whether any provider is configured.
func (s *Service) HasIssuers() bool { return len(s.issuers) > 0 }

// OpenIssuers names those that may accept an opaque token which was never registered.
func (s *Service) OpenIssuers() []string { return s.openIssuers }

// claim is a lock on a call to a provider.
type claim interface {
	Keep(context.Context) (stop func())
	Release(context.Context) error
}

// underClaim makes a call while it keeps the lock. If the replica stops meanwhile, it
// releases the lock and reports false: the failure is not the provider's.
func (s *Service) underClaim(c claim, call func(context.Context)) bool {
	stop := c.Keep(s.lifetime)
	call(s.lifetime)
	stop()
	if s.lifetime.Err() != nil {
		_ = c.Release(context.Background()) // or else it lapses
		return false
	}
	return true
}
