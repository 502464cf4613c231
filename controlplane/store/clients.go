package store

import (
	"context"
	"fmt"

	"github.com/tokengate/tokengate/controlplane/store/record"
)

// Client returns an OAuth client, or nil.
func (s *Store) Client(ctx context.Context, id string) (*record.Client, error) {
	raw, err := s.readConfig(ctx, s.keys.clients(), id)
	if err != nil {
		return nil, err
	}
	return decodeClient(raw)
}

func decodeClient(raw []byte) (client *record.Client, err error) {
	if len(raw) > 0 {
		client = new(record.Client)
		if err := client.UnmarshalVT(raw); err != nil {
			return nil, fmt.Errorf("decode client: %w", err)
		}
	}
	return client, nil
}

// UpdateClient replaces a client by what update makes of it. Either may be nil, for
// none. It calls update again if the client changes meanwhile.
func (s *Store) UpdateClient(ctx context.Context, id string, update func(*record.Client) (*record.Client, error)) error {
	return s.updateConfig(ctx, s.keys.clients(), id, func(raw []byte) ([]byte, error) {
		client, err := decodeClient(raw)
		if err == nil {
			client, err = update(client)
		}
		if err != nil {
			return nil, err
		}
		return client.MarshalVT()
	})
}

// ScanClients returns a batch of the clients and where to go on, as Scan does.
func (s *Store) ScanClients(ctx context.Context, from uint64) (clients []*record.Client, next uint64, err error) {
	pipe := commands()
	reply := pipe.HScan(ctx, s.keys.clients(), from, "", scanBatch)
	if err := s.exec(ctx, pipe); err != nil {
		return nil, 0, fmt.Errorf("list clients: %w", err)
	}
	idsAndValues, next := reply.Val()
	clients = make([]*record.Client, len(idsAndValues)/2)
	for i := range clients {
		if clients[i], err = decodeClient([]byte(idsAndValues[2*i+1])); err != nil {
			return nil, 0, err
		}
	}
	return clients, next, nil
}
