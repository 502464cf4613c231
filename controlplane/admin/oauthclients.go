package admin

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/clients"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/store/record"
)

const defaultOverlap = 24 * time.Hour

// OAuthClient is a client as it is shown.
type OAuthClient struct {
	ClientSettings
	CreatedAt    time.Time `json:"created_at,omitzero"`
	ClientSecret string    `json:"client_secret,omitempty"` // only when it is new
}

// ClientPage is the answer of GET /v1/clients.
type ClientPage struct {
	Clients []OAuthClient `json:"clients"`
	Next    string        `json:"next"` // empty on the last page
}

// SecretRequest is the body of POST /v1/clients/ID/secret.
type SecretRequest struct {
	Overlap string `json:"overlap,omitempty"`
}

func showClient(c *record.Client, secret string) OAuthClient {
	settings := ClientSettings{c.Id, c.Name, c.Scope, c.GrantTypes, c.RedirectUris, c.Public, c.Introspect, c.Audience, showTerms(c.Terms)}
	return OAuthClient{settings, time.UnixMilli(c.CreatedUnixMs).UTC(), secret}
}

// clientInPath decodes the id, which Echo leaves encoded if it routed on the raw path.
func clientInPath(c *echo.Context) string {
	id := c.Param("id")
	if c.Request().URL.RawPath != "" {
		id, _ = url.PathUnescape(id) // net/http has vetted it
	}
	return id
}

func (a *API) createClient(ctx context.Context, c *echo.Context) error {
	var settings ClientSettings
	if err := decode(c, &settings); err != nil {
		return err
	}
	client, err := settings.read()
	if err != nil {
		return err
	}
	secret, err := a.Clients.Create(ctx, client)
	if err != nil {
		return problem(err)
	}
	return httpapi.WriteJSON(c, http.StatusCreated, showClient(client, secret))
}

func (a *API) listClients(ctx context.Context, c *echo.Context) error {
	query, err := readQuery(c, "cursor")
	if err != nil {
		return err
	}
	from, err := strconv.ParseUint(cmp.Or(query.Get("cursor"), "0"), 10, 64)
	if err != nil {
		return httpapi.BadField("cursor", sessions.ErrBadCursor.Error())
	}
	found, next, err := a.Clients.List(ctx, from)
	if err != nil {
		return problem(err)
	}
	var page ClientPage
	for _, client := range found {
		page.Clients = append(page.Clients, showClient(client, ""))
	}
	if next != 0 {
		page.Next = strconv.FormatUint(next, 10)
	}
	return httpapi.WriteJSON(c, http.StatusOK, page)
}

func (a *API) getClient(ctx context.Context, c *echo.Context) error {
	client, err := a.Clients.Get(ctx, clientInPath(c))
	if err != nil || client == nil {
		return problem(cmp.Or[error](err, clients.ErrNoSuchClient))
	}
	return httpapi.WriteJSON(c, http.StatusOK, showClient(client, ""))
}

// replaceClient takes what getClient gave, so that a client can be read, edited and put back.
func (a *API) replaceClient(ctx context.Context, c *echo.Context) error {
	id := clientInPath(c)
	shown := OAuthClient{ClientID: id}
	if err := decode(c, &shown); err != nil {
		return err
	}
	client, err := shown.read()
	switch {
	case shown.ClientID != id:
		return httpapi.BadField("client_id", "must be the one in the path")
	case shown.ClientSecret != "":
		return httpapi.BadField("client_secret", "cannot be chosen: POST to the client's /secret for a new one")
	case err != nil:
		return err
	}
	if err := a.Clients.Replace(ctx, client); err != nil {
		return problem(err)
	}
	return httpapi.WriteJSON(c, http.StatusOK, showClient(client, ""))
}

func (a *API) rotateClientSecret(ctx context.Context, c *echo.Context) error {
	var request SecretRequest
	if err := decodeOptional(c, &request); err != nil {
		return err
	}
	overlap := defaultOverlap
	if err := readDuration("overlap", request.Overlap, 0, &overlap); err != nil {
		return err
	}
	client, secret, err := a.Clients.RotateSecret(ctx, clientInPath(c), overlap)
	if err != nil {
		return problem(err)
	}
	return httpapi.WriteJSON(c, http.StatusOK, showClient(client, secret))
}

func (a *API) deleteClient(ctx context.Context, c *echo.Context) error {
	if err := a.Clients.Delete(ctx, clientInPath(c)); err != nil {
		return problem(err)
	}
	return c.NoContent(http.StatusNoContent)
}
