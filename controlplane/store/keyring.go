package store

import (
	"context"
)

const keyringField = "ring"

// Keyring returns the stored record.Keyring, encoded, so that a change is cheap to notice.
func (s *Store) Keyring(ctx context.Context) ([]byte, error) {
	return s.readConfig(ctx, s.keys.keyring(), keyringField)
}

// UpdateKeyring is to the keyring what UpdateClient is to a client.
func (s *Store) UpdateKeyring(ctx context.Context, update func([]byte) ([]byte, error)) error {
	return s.updateConfig(ctx, s.keys.keyring(), keyringField, update)
}
