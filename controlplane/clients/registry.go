// Package clients keeps the OAuth clients: their records, their secrets and their
// redirect URIs.
package clients

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/store/record"
)

// The grant types.
const (
	AuthorizationCode = "authorization_code"
	ClientCredentials = "client_credentials"
	RefreshToken      = "refresh_token"
)

// MaxIDLength is in characters, which is what an OpenAPI document can count.
const MaxIDLength = 255

// IsTooLong reports whether a text is longer than any client's id.
func IsTooLong(id string) bool { return utf8.RuneCountInString(id) > MaxIDLength }

// GrantTypes are all that there are.
var GrantTypes = []string{AuthorizationCode, ClientCredentials, RefreshToken}

// The reasons for which a change is refused.
const (
	ErrExists       sessions.Refusal = "a client has this id already"
	ErrNoSuchClient sessions.Refusal = "no client has this id"
	ErrPublic       sessions.Refusal = "a public client has no secret"
	ErrManySecrets  sessions.Refusal = `eight earlier secrets still work: wait for one to end, or end them all with "overlap": "0s"`
	ErrChangesType  sessions.Refusal = `"public" cannot change: delete the client and create it again`
)

// Registry is safe for concurrent use. A change to a client holds on every replica
// once it has returned.
type Registry struct {
	sessions *sessions.Service
	recent   recent
}

// NewRegistry returns the registry of a service's store.
func NewRegistry(s *sessions.Service) *Registry { return &Registry{sessions: s} }

// Get returns a client, which must not be changed, or nil.
func (r *Registry) Get(ctx context.Context, id string) (*record.Client, error) {
	client, err := r.recent.get(ctx, id, r.sessions.Store.Client)
	if client.GetDeleted() {
		return nil, nil
	}
	return client, err
}

// List returns some of the clients and where to go on; zero starts and ends the list.
func (r *Registry) List(ctx context.Context, from uint64) (clients []*record.Client, next uint64, err error) {
	clients, next, err = r.sessions.Store.ScanClients(ctx, from)
	slices.SortFunc(clients, func(a, b *record.Client) int { return strings.Compare(a.Id, b.Id) })
	return slices.DeleteFunc(clients, (*record.Client).GetDeleted), next, err
}

// Create stores a client, and returns its secret unless it is public.
func (r *Registry) Create(ctx context.Context, client *record.Client) (secret string, err error) {
	client.CreatedUnixMs = time.Now().UnixMilli()
	if !client.Public {
		secret, client.Secret = newSecret()
	}
	return secret, r.change(ctx, audit.ClientCreate, client.Id, func(stored *record.Client) (*record.Client, error) {
		if stored != nil {
			return nil, ErrExists
		}
		return client, nil
	}, powers(client)...)
}

// powers is what the audit log shows of a client's settings.
func powers(client *record.Client) []slog.Attr {
	return []slog.Attr{
		slog.String("scope", client.Scope), audit.List("grant_types", client.GrantTypes), audit.List("redirect_uris", client.RedirectUris),
		audit.List("audience", client.Audience), slog.Bool("public", client.Public), slog.Bool("introspect", client.Introspect),
	}
}

// Replace gives a client new settings. It keeps its secrets, and its sessions go on as they are.
func (r *Registry) Replace(ctx context.Context, client *record.Client) error {
	return r.change(ctx, audit.ClientUpdate, client.Id, func(stored *record.Client) (*record.Client, error) {
		switch {
		case stored == nil || stored.Deleted:
			return nil, ErrNoSuchClient
		case stored.Public != client.Public:
			return nil, ErrChangesType
		}
		client.CreatedUnixMs, client.Secret, client.EarlierSecrets = stored.CreatedUnixMs, stored.Secret, stored.EarlierSecrets
		return client, nil
	}, powers(client)...)
}

// RotateSecret gives a client a new secret. No earlier one works past the overlap.
func (r *Registry) RotateSecret(ctx context.Context, id string, overlap time.Duration) (client *record.Client, secret string, err error) {
	secret, digest := newSecret()
	err = r.change(ctx, audit.ClientSecret, id, func(stored *record.Client) (*record.Client, error) {
		switch {
		case stored == nil || stored.Deleted:
			return nil, ErrNoSuchClient
		case stored.Public:
			return nil, ErrPublic
		}
		client = stored
		return client, replaceSecret(client, digest, overlap)
	})
	return client, secret, err
}

// Delete removes a client, and returns once no proxy admits any of its tokens. The
// record goes last, so a call that fails part way can be repeated.
func (r *Registry) Delete(ctx context.Context, id string) error {
	err := r.change(ctx, audit.ClientDelete, id, func(stored *record.Client) (*record.Client, error) {
		if stored == nil {
			return nil, ErrNoSuchClient
		}
		stored.Deleted = true
		return stored, nil
	})
	if err != nil {
		return err
	}
	revocation, err := r.sessions.RevokeClient(ctx, id, "the client was deleted")
	if err != nil {
		return err
	}
	if err := revocation.Wait(ctx); err != nil {
		return err
	}
	return r.sessions.Store.UpdateClient(ctx, id, func(stored *record.Client) (*record.Client, error) {
		if stored.GetDeleted() {
			return nil, nil
		}
		return stored, nil // a concurrent delete has finished, and the id is in use again
	})
}

// StillExists must be asked after storing a session for a client and before handing
// out its tokens. Delete lets every replica learn of it before it revokes, so a session
// is either revoked by it or found out here.
func (r *Registry) StillExists(ctx context.Context, client *record.Client) (bool, error) {
	now, err := r.Get(ctx, client.Id)
	return now != nil && now.CreatedUnixMs == client.CreatedUnixMs, err
}

func (r *Registry) change(ctx context.Context, event audit.Event, id string, update func(*record.Client) (*record.Client, error), details ...slog.Attr) error {
	err := r.sessions.Store.UpdateClient(ctx, id, update)
	if sessions.IsRefusal(err) {
		return err
	}
	r.sessions.Audit.Attempted(ctx, err, event, append(details, slog.String("client_id", id))...)
	if err == nil && event != audit.ClientCreate { // no replica remembers that a client is missing
		time.Sleep(recentLife + recentLife/10)
	}
	return err
}
