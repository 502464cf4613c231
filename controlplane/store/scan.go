package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/shared/token"
)

// scanBatch keeps each step of a scan well under a millisecond of Redis's time.
const scanBatch = 256

// sessionKeys matches subjects' hashes and spilled sessions, and others that parseHashes drops.
const sessionKeys = "s*"

// Scan returns a batch of all stored sessions, dead ones included, and where to
// go on; zero starts and ends a scan. A session that exists throughout is
// returned at least once, unless WatchScan says otherwise.
func (s *Store) Scan(ctx context.Context, from uint64) (sessions []Session, next uint64, err error) {
	keys, next, err := s.scanKeys(ctx, from, sessionKeys)
	if err != nil {
		return nil, 0, err
	}
	sessions, err = s.SessionsIn(ctx, keys)
	return sessions, next, err
}

// SessionsIn returns the sessions that some keys hold, dead ones included. Keys of other kinds hold none.
func (s *Store) SessionsIn(ctx context.Context, keys []string) (sessions []Session, err error) {
	subjects, spilled := s.keys.parseHashes(keys)
	for _, id := range spilled {
		sessions = append(sessions, Session{ID: id, Status: Absent})
	}
	if err := s.complete(ctx, sessions, new(editions)); err != nil {
		return nil, err
	}
	inline, err := s.loadInline(ctx, subjects...)
	return append(sessions, inline...), err
}

// ScanDigests is Scan for just the digests of sessions' main access tokens.
func (s *Store) ScanDigests(ctx context.Context, from uint64) (digests []token.Digest, next uint64, err error) {
	keys, next, err := s.scanKeys(ctx, from, sessionKeys)
	if err != nil {
		return nil, 0, err
	}
	subjects, spilled := s.keys.parseHashes(keys)
	pipe := commands()
	for _, subject := range subjects {
		pipe.HGetAll(ctx, s.keys.subject(subject))
	}
	for _, id := range spilled {
		pipe.HGet(ctx, s.keys.spilled(id), string(id.Serial[:]))
	}
	if err := s.read(ctx, pipe); err != nil {
		return nil, 0, fmt.Errorf("read sessions: %w", err)
	}

	add := func(state string) { digests = append(digests, decodeState(token.SessionID{}, state).Digest) }
	for _, reply := range pipe.Cmds() {
		switch reply := reply.(type) {
		case *redis.StringCmd:
			add(reply.Val())
		case *redis.MapStringStringCmd:
			for field, value := range reply.Val() {
				if len(field) == len(token.Serial{}) {
					add(value)
				}
			}
		}
	}
	return digests, next, nil
}

func (n Namespace) parseHashes(keys []string) (subjects []token.SubjectTag, spilled []token.SessionID) {
	for _, key := range keys {
		if subject, ok := n.parseSubject(key); ok {
			subjects = append(subjects, subject)
		} else if id, ok := n.parseSpilled(key); ok {
			spilled = append(spilled, id)
		}
	}
	return subjects, spilled
}

// scanKeys visits a Cluster's primaries in turn. There, a cursor has in its low bits
// the first shard of the one that it is for.
func (s *Store) scanKeys(ctx context.Context, from uint64, pattern string) ([]string, uint64, error) {
	var shard uint64
	if s.mode == Cluster {
		shard, from = from%Shards, from/Shards
	}
	reply := commands().Scan(ctx, from, string(s.keys)+":"+pattern, scanBatch)
	if err := s.dispatchAll(ctx, s.sendAlone, []order{{Cmder: reply, tag: shardTags[shard]}}, succeeded); err != nil {
		return nil, 0, fmt.Errorf("scan sessions: %w", err)
	}
	keys, next := reply.Val()
	switch {
	case s.mode != Cluster:
		return keys, next, nil
	case next != 0:
		return keys, next*Shards + shard, nil
	}
	return keys, s.layout.Load().nextPrimary(shard), nil
}

// nextPrimary returns the first later shard whose primary holds no earlier one, or zero.
func (l *layout) nextPrimary(after uint64) uint64 {
	for shard := after + 1; shard < Shards; shard++ {
		if !slices.ContainsFunc(shardTags[:shard], func(tag string) bool { return l.owners[tag] == l.owners[shardTags[shard]] }) {
			return shard
		}
	}
	return 0
}
