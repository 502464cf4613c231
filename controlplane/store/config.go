package store

import (
	"context"
	"fmt"
)

// Configuration is what all replicas share and any may change: clients and the keyring.

func (s *Store) readConfig(ctx context.Context, key, field string) ([]byte, error) {
	pipe := commands()
	reply := pipe.HGet(ctx, key, field)
	err := s.read(ctx, pipe)
	if err == nil && isWrongType(reply.Err()) {
		err = reply.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	return []byte(reply.Val()), nil
}

func (s *Store) updateConfig(ctx context.Context, key, field string, update func([]byte) ([]byte, error)) error {
	for swapped := false; !swapped; {
		before, err := s.readConfig(ctx, key, field)
		if err != nil {
			return err
		}
		after, err := update(before)
		if err != nil {
			return err
		}
		if swapped, err = s.run(ctx, swapConfig, scriptCall{[]string{key}, []any{field, before, after}}).Bool(); err != nil {
			return fmt.Errorf("write %s: %w", key, err)
		}
	}
	return nil
}
