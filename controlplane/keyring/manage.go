package keyring

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/wire"
)

// maxKeys keeps the keyring, which every replica reads each second, small.
const maxKeys = 64

// The reasons for which a change is refused.
var (
	ErrNoSuchKey = errors.New("no key has this id")
	ErrKeyInUse  = errors.New("this key is in use: first add its successor, or drop its secret from TOKENGATE_SECRET on every replica")
	ErrTooMany   = errors.New("there are 64 keys already: delete some")
)

// State is where a key stands in its life.
type State string

// The states.
const (
	Pending State = "pending" // published, and not yet signing
	Active  State = "active"  // in use for new tokens, or belonging to a secret in the list
	Retired State = "retired" // kept for the tokens that it made
)

// Info describes a key and gives nothing of it away.
type Info struct {
	ID        string
	Algorithm string // empty for a MAC key
	State     State
	Created   time.Time
	Activates time.Time
}

func (r *Ring) describe(v *view, k *key) Info {
	now := time.Now()
	info := Info{ID: k.id, State: Retired, Created: time.UnixMilli(k.CreatedUnixMs)}
	if k.signs() {
		info.Algorithm, info.Activates = AlgorithmName(k.Algorithm), time.UnixMilli(max(k.ActivatesUnixMs, k.CreatedUnixMs))
	}
	switch {
	case r.holds(k), k == v.signing(k.Algorithm, now):
		info.State = Active
	case k.activates().After(now):
		info.State = Pending
	}
	return info
}

// List describes the keys.
func (r *Ring) List(ctx context.Context) (keys []Info, err error) {
	if err := r.Reload(ctx); err != nil {
		return nil, err
	}
	v := r.view.Load()
	for _, k := range v.published(time.Now()) {
		keys = append(keys, r.describe(v, k))
	}
	return keys, nil
}

// Add makes a signing key that takes over after a delay, and never before every
// replica publishes it. Call Spread before telling anyone.
func (r *Ring) Add(ctx context.Context, algorithm record.Algorithm, delay time.Duration) (info Info, err error) {
	k, err := newSigningKey(algorithm)
	if err != nil {
		return Info{}, err
	}
	err = r.update(ctx, func(v *view) error {
		if len(v.published(time.Now())) >= maxKeys {
			return ErrTooMany
		}
		k.ActivatesUnixMs = time.Now().Add(max(delay, spreadTime)).UnixMilli()
		if v.find(k.id) == nil {
			v.keys = append(v.keys, k)
		}
		info = r.describe(v, k)
		return nil
	})
	return info, err
}

// Delete removes a key that is not in use. Call Forgotten before telling anyone.
func (r *Ring) Delete(ctx context.Context, id string) (info Info, err error) {
	err = r.update(ctx, func(v *view) error {
		k := v.find(id)
		if k == nil {
			return ErrNoSuchKey
		}
		if info = r.describe(v, k); info.State == Active {
			return ErrKeyInUse
		}
		v.keys = slices.DeleteFunc(v.keys, func(other *key) bool { return other == k })
		return nil
	})
	return info, err
}

// Spread returns once every replica that can reach Redis has seen the changes so far.
func (*Ring) Spread() { time.Sleep(spreadTime) }

// Forgotten returns once no replica trusts a deleted key. It returns ErrKeyInUse if a
// replica that still lists the key's secret has put it back.
func (r *Ring) Forgotten(ctx context.Context, id string) error {
	time.Sleep(viewLease + wire.Drift(viewLease))
	if err := r.Reload(ctx); err != nil {
		return err
	}
	if r.view.Load().find(id) != nil {
		return ErrKeyInUse
	}
	return nil
}
