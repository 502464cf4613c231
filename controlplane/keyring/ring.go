// Package keyring holds the keys that replicas share: those that sign JWTs, and the
// MAC keys of every secret that has been in use.
//
// Redis has them only sealed under TOKENGATE_SECRET. A replica seals them afresh
// under its own secrets as it starts, which is how a secret can be dropped while
// the tokens made under it live on.
package keyring

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
)

const (
	// ReloadEvery is how often each replica must call Reload.
	ReloadEvery = time.Second
	// spreadTime is how long a change takes to reach every replica.
	spreadTime = 2 * ReloadEvery
	// viewLease is how long a replica that cannot reload goes on trusting retired MAC keys.
	viewLease = 5 * ReloadEvery

	keyLabel = "key"
)

// Ring is safe for concurrent use.
type Ring struct {
	store   *store.Store
	secrets []secret
	current macKey

	loading sync.Mutex // so that an older view never replaces a newer
	view    atomic.Pointer[view]
	loaded  atomic.Pointer[time.Time] // when the read began that last confirmed the view
}

// view is the stored keyring as one replica sees it.
type view struct {
	raw     []byte
	changed int64
	keys    []*key
	macKeys []macKey // its own secrets' first
}

// Open returns a ring that uses the first secret and accepts them all.
func Open(ctx context.Context, s *store.Store, secrets []string) (*Ring, error) {
	r := &Ring{store: s}
	for _, text := range secrets {
		r.secrets = append(r.secrets, newSecret(text))
	}
	r.current = newMACKey(r.secrets[0].tokenKey)
	r.view.Store(new(view))
	if err := r.update(ctx, func(*view) error { return nil }); err != nil {
		return nil, err
	}
	return r, nil
}

// Reload picks up other replicas' changes, and puts back keys that Redis has lost.
func (r *Ring) Reload(ctx context.Context) error {
	complete, err := r.load(ctx)
	if err != nil || complete {
		return err
	}
	return r.update(ctx, func(*view) error { return nil })
}

func (r *Ring) load(ctx context.Context) (complete bool, err error) {
	r.loading.Lock()
	defer r.loading.Unlock()
	started := time.Now()
	raw, err := r.store.Keyring(ctx)
	if err != nil {
		return false, err
	}
	if r.isBehind(raw) {
		return false, nil
	}
	if !bytes.Equal(raw, r.view.Load().raw) {
		v, err := r.open(raw)
		if err != nil || len(r.missingMACKeys(v)) > 0 || len(v.missingAlgorithms()) > 0 {
			return false, err
		}
		r.adopt(v)
	}
	r.loaded.Store(&started)
	return true, nil
}

// update changes the stored keyring, adds what it lacks, and seals it afresh.
func (r *Ring) update(ctx context.Context, change func(*view) error) error {
	r.loading.Lock()
	defer r.loading.Unlock()
	var v *view
	started := time.Now()
	err := r.store.UpdateKeyring(ctx, func(raw []byte) (_ []byte, err error) {
		if r.isBehind(raw) {
			raw = r.view.Load().raw
		}
		if v, err = r.open(raw); err != nil {
			return nil, err
		}
		before := slices.Clone(v.keys)
		if err := r.complete(v); err != nil {
			return nil, err
		}
		if err := change(v); err != nil {
			return nil, err
		}
		// A replica that starts only seals them again, and must not make old keys look new.
		if v.changed == 0 || !slices.Equal(before, v.keys) {
			v.changed = max(time.Now().UnixMilli(), v.changed+1, r.view.Load().changed+1)
		}
		v.keys = v.published(time.Now())
		v.raw, err = r.seal(v)
		return v.raw, err
	})
	if err == nil {
		r.adopt(v)
		r.loaded.Store(&started)
	}
	return err
}

// isBehind reports whether Redis has been emptied, or has gone back. Verifiers still hold
// the keys that it has lost, and those that it has regained may have leaked.
// A keyring with no time of change was written by an older replica, during an upgrade.
func (r *Ring) isBehind(raw []byte) bool {
	stored := new(record.Keyring)
	_ = stored.UnmarshalVT(raw) // open reports that
	return len(raw) == 0 || stored.ChangedUnixMs != 0 && stored.ChangedUnixMs < r.view.Load().changed
}

func (r *Ring) complete(v *view) error {
	v.keys = append(v.keys, r.missingMACKeys(v)...)
	for _, algorithm := range v.missingAlgorithms() {
		k, err := newSigningKey(algorithm)
		if err != nil {
			return err
		}
		k.ActivatesUnixMs = 0 // the first has to sign at once, by any replica's clock
		v.keys = append(v.keys, k)
	}
	return nil
}

func (r *Ring) missingMACKeys(v *view) (missing []*key) {
	for _, s := range r.secrets {
		id := idOf(s.tokenKey)
		if v.find(id) == nil && !slices.ContainsFunc(missing, func(k *key) bool { return k.id == id }) {
			missing = append(missing, &key{Key: &record.Key{Material: s.tokenKey, CreatedUnixMs: time.Now().UnixMilli()}, id: id})
		}
	}
	return missing
}

func (r *Ring) holds(k *key) bool {
	return slices.ContainsFunc(r.secrets, func(s secret) bool { return bytes.Equal(s.tokenKey, k.Material) })
}

func (r *Ring) adopt(v *view) {
	for _, s := range r.secrets {
		v.macKeys = append(v.macKeys, newMACKey(s.tokenKey))
	}
	for _, k := range slices.Backward(v.keys) {
		if !k.signs() && !r.holds(k) {
			v.macKeys = append(v.macKeys, newMACKey(k.Material))
		}
	}
	r.view.Store(v)
}

func (v *view) find(id string) *key {
	for _, k := range v.keys {
		if k.id == id {
			return k
		}
	}
	return nil
}
