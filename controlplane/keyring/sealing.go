package keyring

import (
	"errors"
	"fmt"

	"github.com/tokengate/tokengate/controlplane/store/record"
)

func (r *Ring) open(raw []byte) (*view, error) {
	stored := new(record.Keyring)
	if err := stored.UnmarshalVT(raw); err != nil {
		return nil, fmt.Errorf("decode the keyring: %w", err)
	}
	v := &view{raw: raw, changed: stored.ChangedUnixMs}
	for _, sealed := range stored.Keys {
		k, err := r.unsealKey(sealed)
		if err != nil {
			return nil, err
		}
		v.keys = append(v.keys, k)
	}
	return v, nil
}

// errWrongSecret stops a replica that would refuse every live token, and so log its users out.
var errWrongSecret = errors.New("TOKENGATE_SECRET does not open the keys in Redis: list the secret that was in use last too, " +
	`as "new,old"; if that one is lost, stop every replica and delete the namespace's config:{all}:keys, which ends all sessions`)

func (r *Ring) unsealKey(sealed *record.SealedKey) (*key, error) {
	for _, sealedCopy := range sealed.Copies {
		if raw, ok := r.Unseal(keyLabel, sealedCopy); ok {
			stored := new(record.Key)
			if err := stored.UnmarshalVT(raw); err != nil {
				return nil, fmt.Errorf("decode a key: %w", err)
			}
			return openKey(stored)
		}
	}
	return nil, errWrongSecret
}

// seal makes a copy under each secret, so the order in which replicas restart
// during a rotation does not matter.
func (r *Ring) seal(v *view) ([]byte, error) {
	stored := &record.Keyring{ChangedUnixMs: v.changed}
	for _, k := range v.keys {
		raw, err := k.MarshalVT()
		if err != nil {
			return nil, fmt.Errorf("encode key %s: %w", k.id, err)
		}
		sealed := new(record.SealedKey)
		for _, s := range r.secrets {
			sealed.Copies = append(sealed.Copies, s.seal(keyLabel, raw))
		}
		stored.Keys = append(stored.Keys, sealed)
	}
	return stored.MarshalVT()
}
