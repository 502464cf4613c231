package admin

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"regexp"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/keyring"
	"github.com/tokengate/tokengate/controlplane/store/record"
)

// defaultNotice outlasts the ten minutes for which Envoy's jwt_authn keeps a JWKS.
const defaultNotice = 15 * time.Minute

// KeyRequest is the body of POST /v1/keys.
type KeyRequest struct {
	Algorithm  string `json:"algorithm,omitempty"`
	ActivateIn string `json:"activate_in,omitempty"`
}

// Key is a key as it is shown.
type Key struct {
	ID          string    `json:"kid"`
	Use         string    `json:"use"` // "jwt" or "mac"
	Algorithm   string    `json:"algorithm,omitempty"`
	State       string    `json:"state"`
	CreatedAt   time.Time `json:"created_at"`
	ActivatesAt time.Time `json:"activates_at,omitzero"`
}

// KeyList is the answer of GET /v1/keys.
type KeyList struct {
	Keys []Key `json:"keys"`
}

func showKey(info keyring.Info) Key {
	key := Key{info.ID, "jwt", info.Algorithm, string(info.State), info.Created.UTC(), info.Activates.UTC()}
	if info.Algorithm == "" {
		key.Use = "mac"
	}
	return key
}

func (a *API) listKeys(ctx context.Context, c *echo.Context) error {
	keys, err := a.Sessions.Keys.List(ctx)
	if err != nil {
		return problem(err)
	}
	var list KeyList
	for _, info := range keys {
		list.Keys = append(list.Keys, showKey(info))
	}
	return httpapi.WriteJSON(c, http.StatusOK, list)
}

func (a *API) addKey(ctx context.Context, c *echo.Context) error {
	var request KeyRequest
	if err := decodeOptional(c, &request); err != nil {
		return err
	}
	algorithm, notice := record.Algorithm_ALGORITHM_ES256, defaultNotice
	if err := cmp.Or(readChoice("algorithm", request.Algorithm, algorithms, &algorithm), readDuration("activate_in", request.ActivateIn, 0, &notice)); err != nil {
		return err
	}
	info, err := a.Sessions.Keys.Add(ctx, algorithm, notice)
	if err != nil {
		return problem(err)
	}
	a.Sessions.Audit.Done(ctx, audit.KeyCreate, slog.String("kid", info.ID), slog.String("algorithm", info.Algorithm), slog.Time("activates_at", info.Activates.UTC()))
	a.Sessions.Keys.Spread()
	if !info.Activates.After(time.Now()) {
		info.State = keyring.Active
	}
	return httpapi.WriteJSON(c, http.StatusCreated, showKey(info))
}

func (a *API) deleteKey(ctx context.Context, c *echo.Context) error {
	info, err := a.Sessions.Keys.Delete(ctx, c.Param("id"))
	if !errors.Is(err, keyring.ErrNoSuchKey) && !errors.Is(err, keyring.ErrKeyInUse) {
		a.Sessions.Audit.Attempted(ctx, err, audit.KeyDelete, slog.String("kid", info.ID))
	}
	switch {
	case err == nil && info.Algorithm != "":
		a.Sessions.Keys.Spread()
	case err == nil, errors.Is(err, keyring.ErrNoSuchKey) && kidSyntax.MatchString(c.Param("id")):
		// A key that is missing may be a MAC key whose deletion failed part way.
		err = cmp.Or(a.endTokensOf(ctx, c.Param("id")), err)
	}
	if err != nil {
		return problem(err)
	}
	return c.NoContent(http.StatusNoContent)
}

var kidSyntax = regexp.MustCompile(`^[0-9a-f]{16}$`)

// endTokensOf returns once no proxy admits the tokens of a deleted MAC key.
func (a *API) endTokensOf(ctx context.Context, id string) error {
	if err := a.Sessions.Keys.Forgotten(ctx, id); err != nil {
		return err
	}
	revocation, err := a.Sessions.RecheckAll(ctx)
	if err != nil {
		return err
	}
	return revocation.Wait(ctx)
}
