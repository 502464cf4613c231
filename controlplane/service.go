// Package controlplane assembles the control service. Replicas share nothing but
// Redis, so any number can run, and any may stop at any time.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/labstack/echo/v5"
	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/controlplane/activity"
	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/clients"
	"github.com/tokengate/tokengate/controlplane/console"
	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/filterapi"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/keyring"
	"github.com/tokengate/tokengate/controlplane/keyspace"
	"github.com/tokengate/tokengate/controlplane/limits"
	"github.com/tokengate/tokengate/controlplane/logins"
	"github.com/tokengate/tokengate/controlplane/oauth"
	"github.com/tokengate/tokengate/controlplane/outside"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/settings"
	"github.com/tokengate/tokengate/controlplane/snapshot"
	"github.com/tokengate/tokengate/controlplane/store"
)

const (
	connectTimeout = 10 * time.Second
	// drainTimeout outlasts a revoke at the longest lease, and fits in
	// Kubernetes's default grace period.
	drainTimeout = 20 * time.Second
)

// Service is one replica.
type Service struct {
	log       *slog.Logger
	store     *store.Store
	changes   *feed.Feed
	cache     *store.Cache
	keys      *keyring.Ring
	keeper    *snapshot.Keeper
	outside   *outside.Service
	sweeper   *keyspace.Sweeper
	activity  *activity.Board
	history   *activity.History
	listeners []listener
	departure departure
}

// Start connects to Redis and takes the three addresses. Run must follow.
func Start(ctx context.Context, config *settings.Settings, log *slog.Logger) (*Service, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	st, err := store.Open(ctx, config.Store, log)
	if err != nil {
		return nil, err
	}
	keys, err := keyring.Open(ctx, st, config.Secrets)
	if err != nil {
		return nil, errors.Join(err, st.Close())
	}
	cache, err := store.OpenCache(config.Cache())
	if err != nil {
		return nil, errors.Join(err, st.Close())
	}
	changes := feed.New(st, config.Lease, log)
	s := &Service{
		log: log, store: st, changes: changes, cache: cache, keys: keys, keeper: snapshot.NewKeeper(st, changes, log),
		sweeper: keyspace.New(st, cache, log), activity: activity.NewBoard(time.Now()), history: activity.NewHistory(st),
	}
	public, private, filters := s.routers(config)

	err = errors.Join(
		s.listen(ctx, "--listen", config.Listen, config.TLS, public, forStrangers),
		s.listen(ctx, "--admin-listen", config.AdminListen, config.AdminTLS, private, forServices),
		s.listen(ctx, "--filter-listen", config.FilterListen, config.FilterTLS, filters, forProxies),
	)
	if err != nil {
		for _, l := range s.listeners {
			l.Close()
		}
		s.outside.Close()
		return nil, errors.Join(err, st.Close(), cache.Close())
	}
	log.Info("started", "listen", config.Listen, "admin_listen", config.AdminListen, "filter_listen", config.FilterListen,
		"namespace", config.Store.Namespace, "lease", config.Lease.String())
	return s, nil
}

func (s *Service) routers(config *settings.Settings) (public, private, filters *echo.Echo) {
	rules := &sessions.Service{
		Store: s.store, Keys: s.keys, Audit: audit.New(s.log, s.history.Note),
		Issuer: config.PublicURL(), Lease: config.Lease, Grace: sessions.RefreshGrace,
	}
	s.outside = outside.New(config.Issuers, rules, s.cache, s.log)
	registry := clients.NewRegistry(rules)
	challenges := &logins.Service{Sessions: rules, Clients: registry}

	public, private, filters = httpapi.New(s.log), httpapi.New(s.log), httpapi.New(s.log)
	addLiveness(public)
	addLiveness(private)
	addReadiness(private, s.changes, &s.departure)
	addReadiness(filters, s.changes, &s.departure, s.departure.watch)
	verdicts := s.addMetrics(config, private, public, filters)
	console.Register(private)
	addModule(filters)
	(&oauth.API{Sessions: rules, Clients: registry, Logins: challenges, LoginURL: config.LoginURL, Outside: s.outside}).Register(public)
	(&admin.API{
		AdminKeys: httpapi.NewKeys(config.AdminKeys), SessionKeys: httpapi.NewKeys(config.SessionKeys),
		Sessions: rules, Clients: registry, Logins: challenges, Outside: s.outside,
		Sweeper: s.sweeper, Settings: config, Activity: s.activity, History: s.history,
	}).Register(private)
	(&filterapi.API{
		Keys: httpapi.NewKeys(config.FilterKeys), Sessions: rules, Outside: s.outside,
		Feed: s.changes, Snapshots: s.keeper, Limits: limits.New(s.cache, s.log), Activity: s.activity, Count: verdicts.Count,
	}).Register(filters)
	return public, private, filters
}

// Run serves until ctx ends and proxies have had notice, and then lets the calls under way finish.
func (s *Service) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(s.departure.after(ctx))
	for _, c := range s.chores() {
		group.Go(func() error { return c.repeat(ctx, s.log) })
	}
	for _, l := range s.listeners {
		group.Go(func() error {
			if err := l.serve(); !errors.Is(err, http.ErrServerClosed) {
				return fmt.Errorf("serve %s: %w", l.Addr(), err)
			}
			return nil
		})
		group.Go(func() error {
			<-ctx.Done()
			drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
			defer cancel()
			return l.server.Shutdown(drain)
		})
	}
	err := group.Wait()
	s.outside.Close()
	_ = s.history.Flush(context.WithoutCancel(ctx)) // the audit log has what this loses
	err = errors.Join(err, s.store.Close(), s.cache.Close())
	s.log.Info("stopped")
	return err
}
