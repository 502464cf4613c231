// Package site starts a small deployment of the built programs, for the tests of the tools
// around it, and has the helpers that those tests share with package e2e.
package site

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

// Site is Redis, one replica and an echo upstream. All of it ends with the test.
type Site struct {
	Keys     stack.Keys
	Redis    *stack.Redis
	Service  *stack.Service
	Admin    *admin.Client
	Upstream string // its address

	t *testing.T
}

// Start fills in what the options leave out.
func Start(t *testing.T, options stack.ServiceOptions) *Site {
	t.Helper()
	s := &Site{t: t, Keys: stack.NewKeys(), Redis: StartRedis(t, stack.RedisOptions{})}
	s.Service = s.StartReplica(options)
	s.Admin = admin.NewClient(s.Service.AdminURL(), s.Keys.Admin)

	upstream := httptest.NewServer(stack.Echo())
	t.Cleanup(upstream.Close)
	s.Upstream = upstream.Listener.Addr().String()
	return s
}

// StartReplica starts another replica on the same Redis.
func (s *Site) StartReplica(options stack.ServiceOptions) *stack.Service {
	s.t.Helper()
	if options.Binary == "" {
		options.Binary = Binary
	}
	options.RedisURL, options.Keys = s.Redis.URL(), s.Keys
	replica, err := stack.StartService(s.t.Context(), options)
	require.NoError(s.t, err)
	s.t.Cleanup(replica.Kill)
	return replica
}

// StartGateway starts Envoy. An empty filter configuration is that of envoy.yaml.
func (s *Site) StartGateway(filter string) *stack.Envoy {
	s.t.Helper()
	gateway, err := stack.StartEnvoy(s.t.Context(), stack.EnvoyOptions{
		FilterKey: s.Keys.Filter,
		Config:    envoy.Options{Upstream: s.Upstream, Control: []string{s.Service.FilterAddr}, Module: Module, Filter: filter},
	})
	require.NoError(s.t, err)
	s.t.Cleanup(gateway.Kill)
	return gateway
}

// Login returns the access token of a new session.
func (s *Site) Login(subject string) string {
	s.t.Helper()
	issued, err := s.Admin.Issue(s.t.Context(), admin.IssueRequest{Subject: subject})
	require.NoError(s.t, err)
	return issued.AccessToken
}

// Status returns the status of a GET with a bearer token, or with none if it is empty.
func (s *Site) Status(url, token string) int {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, url, http.NoBody)
	require.NoError(s.t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(s.t, err)
	require.NoError(s.t, response.Body.Close())
	return response.StatusCode
}
