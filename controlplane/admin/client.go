package admin

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"
)

// Issue starts a session.
func (c *Client) Issue(ctx context.Context, request IssueRequest) (Issued, error) {
	return call[Issued](ctx, c, http.MethodPost, sessionsPath, request, "access_token")
}

// Revoke ends sessions.
func (c *Client) Revoke(ctx context.Context, request RevokeRequest) (Revocation, error) {
	return call[Revocation](ctx, c, http.MethodPost, revocationsPath, request, "effective_at")
}

// Unblock lets a subject log in again.
func (c *Client) Unblock(ctx context.Context, subject string) error {
	return c.order(ctx, http.MethodDelete, "/v1/blocks?subject="+url.QueryEscape(subject), nil)
}

// List returns the first page of a subject's sessions.
func (c *Client) List(ctx context.Context, subject string, limit int) (SessionPage, error) {
	query := url.Values{"subject": {subject}, "limit": {strconv.Itoa(limit)}}
	return call[SessionPage](ctx, c, http.MethodGet, sessionsPath+"?"+query.Encode(), nil, "sessions")
}

// Sessions yields each session once. The field is "subject" or "client_id".
func (c *Client) Sessions(ctx context.Context, field, value string) iter.Seq2[Session, error] {
	query := url.Values{field: {value}, "limit": {strconv.Itoa(maxPageSize)}}
	return follow(query, func(s Session) string { return s.SessionID }, func() ([]Session, string, error) {
		page, err := call[SessionPage](ctx, c, http.MethodGet, sessionsPath+"?"+query.Encode(), nil, "sessions")
		return page.Sessions, page.Next, err
	})
}

// Change alters the claims of a subject's sessions.
func (c *Client) Change(ctx context.Context, subject string, request ChangeRequest) (Changed, error) {
	return call[Changed](ctx, c, http.MethodPatch, sessionsPath+"?subject="+url.QueryEscape(subject), request, "effective_at")
}

// Inspect says how a token stands.
func (c *Client) Inspect(ctx context.Context, token string) (Inspection, error) {
	return c.InspectAt(ctx, "", token)
}

// InspectAt is Inspect for one issuer, or for any if the name is empty.
func (c *Client) InspectAt(ctx context.Context, issuer, token string) (Inspection, error) {
	return call[Inspection](ctx, c, http.MethodPost, inspectionsPath, InspectRequest{Token: token, Issuer: issuer}, "state")
}

// Register announces a token that an introspected issuer has just given out.
func (c *Client) Register(ctx context.Context, issuer, token string) error {
	return c.order(ctx, http.MethodPost, registrationsPath, RegisterRequest{Issuer: issuer, Token: token})
}

// CreateClient registers an OAuth client.
func (c *Client) CreateClient(ctx context.Context, settings ClientSettings) (OAuthClient, error) {
	return call[OAuthClient](ctx, c, http.MethodPost, clientsPath, settings, "client_id")
}

// Clients yields each OAuth client once.
func (c *Client) Clients(ctx context.Context) iter.Seq2[OAuthClient, error] {
	query := url.Values{}
	return follow(query, func(client OAuthClient) string { return client.ClientID }, func() ([]OAuthClient, string, error) {
		page, err := call[ClientPage](ctx, c, http.MethodGet, clientsPath+"?"+query.Encode(), nil, "clients")
		return page.Clients, page.Next, err
	})
}

// GetClient returns an OAuth client.
func (c *Client) GetClient(ctx context.Context, id string) (OAuthClient, error) {
	return call[OAuthClient](ctx, c, http.MethodGet, pathOfClient(id), nil, "client_id")
}

// ReplaceClient sets all of an OAuth client's settings.
func (c *Client) ReplaceClient(ctx context.Context, settings ClientSettings) (OAuthClient, error) {
	return call[OAuthClient](ctx, c, http.MethodPut, pathOfClient(settings.ClientID), settings, "client_id")
}

// RotateClientSecret gives an OAuth client a new secret.
func (c *Client) RotateClientSecret(ctx context.Context, id string, request SecretRequest) (OAuthClient, error) {
	return call[OAuthClient](ctx, c, http.MethodPost, pathOfClient(id)+"/secret", request, "client_secret")
}

// DeleteClient removes an OAuth client and ends its sessions.
func (c *Client) DeleteClient(ctx context.Context, id string) error {
	return c.order(ctx, http.MethodDelete, pathOfClient(id), nil)
}

func pathOfClient(id string) string { return clientsPath + "/" + url.PathEscape(id) }

// Sweep samples the keys in Redis.
func (c *Client) Sweep(ctx context.Context) (Sweep, error) {
	return call[Sweep](ctx, c, http.MethodPost, "/v1/sweeps", nil, "finished_at")
}

// LatestSweep returns the last sweep of any replica.
func (c *Client) LatestSweep(ctx context.Context) (Sweep, error) {
	return call[Sweep](ctx, c, http.MethodGet, "/v1/sweeps/latest", nil, "finished_at")
}

// Checkup has a replica examine its own settings.
func (c *Client) Checkup(ctx context.Context, request CheckupRequest) (Checkup, error) {
	return call[Checkup](ctx, c, http.MethodPost, "/v1/checkups", request, "checks")
}

// follow moves a query's cursor through all the pages, which may repeat an item.
func follow[T any](query url.Values, id func(T) string, page func() (items []T, next string, err error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		seen := map[string]bool{}
		for query.Del("cursor"); ; {
			items, next, err := page()
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range items {
				if !seen[id(item)] && !yield(item, nil) {
					return
				}
				seen[id(item)] = true
			}
			if next == "" {
				return
			}
			query.Set("cursor", next)
		}
	}
}
