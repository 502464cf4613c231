package main

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/tokengate/tokengate/bench/wrk"
	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/envoy"
)

const (
	defaultCacheSize = 32768
	largeBody        = 1 << 20
)

func (l *lab) startShapes(ctx context.Context) ([]shape, error) {
	peerStore, err := l.startStore(ctx)
	if err != nil {
		return nil, err
	}
	peer, err := l.startPeerOn(ctx, peerStore)
	if err != nil {
		return nil, err
	}
	ours, err := l.startTokengate(ctx)
	if err != nil {
		return nil, err
	}
	largest, err := l.startLargestTokens(ctx)
	if err != nil {
		return nil, err
	}
	peerWith := func(size int) *setup {
		return peer.changed(func(s *setup) {
			s.issue = func(ctx context.Context, n int) ([]string, error) {
				return issuePeerTokens(ctx, peerStore, n, func() string { return randomText(size * 3 / 4) })
			}
		})
	}
	largeJWTs := ours.issuing(func(r *admin.IssueRequest) { r.Format, r.Device = "jwt", strings.Repeat("d", 1000) })
	both := func(name string, load wrk.Load, change func(*setup)) shape {
		return shape{name: name, load: load, ours: ours.changed(change), peer: peer.changed(change)}
	}
	same, bodies := func(*setup) {}, l.startBodyUpstream()
	refused := func(name string, dead func(live string) (string, error)) shape {
		return shape{name: name, ours: ours.setup, peer: peer, send: sendDead(ctx, l, dead)}
	}

	return []shape{
		both("5 headers", wrk.Load{Headers: 3}, same),
		both("20 headers", wrk.Load{Headers: 18}, same),
		both("60 headers", wrk.Load{Headers: 58}, same),
		{name: "Own JWTs with 1 KB of claims", ours: largeJWTs, peer: peerWith(2000)},
		{name: "Outside JWTs of 8 KB", ours: largest, peer: peerWith(8000)},
		{name: "HTTP/2", ours: ours.setup, peer: peer, send: func(g *gateway, tokens []string) (sample, error) {
			return g.measureRun(ctx, func() (wrk.Result, error) { return h2load(ctx, g.url, tokens[0], l.seconds) })
		}},
		both("Bodies of 1 MiB each way", wrk.Load{BodySize: largeBody}, func(s *setup) { s.envoy.Config.Upstream = bodies }),
		both("Two workers", wrk.Load{}, useTwoWorkers),
		{name: "Ten times the cache, Zipf", ours: ours.setup, peer: peer, users: 10 * defaultCacheSize, send: sendSkewed(ctx, l)},
		refused("Garbage", func(string) (string, error) { return opaqueToken(), nil }),
		refused("Expired tokens", func(string) (string, error) { return forgeTokenFor(-time.Hour), nil }),
		refused("Revoked tokens", ours.revoking(ctx)),
	}, nil
}

func (s *setup) changed(change func(*setup)) *setup {
	twin := *s
	change(&twin)
	return &twin
}

func (l *lab) startLargestTokens(ctx context.Context) (*setup, error) {
	p, err := l.startIDP()
	if err != nil {
		return nil, err
	}
	s, err := l.startVerifying(ctx, p)
	if err != nil {
		return nil, err
	}
	s.issue = func(ctx context.Context, n int) ([]string, error) {
		return collect(ctx, n, func() (string, error) {
			claims := keycloakClaims()
			claims["groups"] = strings.Repeat("g", 5200)
			return signJWTOf(p.key, "JWT", claims)
		})
	}
	return s, nil
}

// startBodyUpstream reads each body, which nginx would not, and answers with one as long.
func (l *lab) startBodyUpstream() string {
	answer := make([]byte, largeBody)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		_, _ = w.Write(answer[:size])
	}))
	l.onClose(server.Close)
	return server.Listener.Addr().String()
}

func useTwoWorkers(s *setup) {
	edit := s.envoy.Config.Edit
	s.envoy.Workers = 2
	s.envoy.Config.Edit = func(bootstrap object) {
		if edit != nil {
			edit(bootstrap)
		}
		envoy.Listener(bootstrap)["connection_balance_config"] = object{"exact_balance": object{}}
	}
}

// sendSkewed uses the nth token about 1/n as often as the first.
func sendSkewed(ctx context.Context, l *lab) func(*gateway, []string) (sample, error) {
	random := rand.New(rand.NewPCG(1, 0)) //nolint:gosec // it should repeat
	return func(g *gateway, tokens []string) (sample, error) {
		zipf := rand.NewZipf(random, 1.01, 1, uint64(len(tokens)-1))
		picks := make([]string, forgedPerSecond*l.seconds)
		for i := range picks {
			picks[i] = tokens[zipf.Uint64()]
		}
		return g.measure(ctx, wrk.Load{Connections: connections, Seconds: l.seconds, Tokens: picks, Once: true, Status: http.StatusOK})
	}
}

// sendDead gives tokengate what dead makes of its tokens, and the peer tokens that it does not know.
func sendDead(ctx context.Context, l *lab, dead func(live string) (string, error)) func(*gateway, []string) (sample, error) {
	made := map[*gateway][]string{}
	return func(g *gateway, tokens []string) (sample, error) {
		if made[g] == nil {
			for _, live := range tokens {
				text, err := opaqueToken(), error(nil)
				if g.name == tokengateName {
					text, err = dead(live)
				}
				if err != nil {
					return sample{}, err
				}
				made[g] = append(made[g], text)
			}
		}
		return g.measure(ctx, wrk.Load{Connections: connections, Seconds: l.seconds, Tokens: made[g], Status: http.StatusUnauthorized})
	}
}
