package store

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/token"
)

// A cutoff ends the sessions of a shard that were born before it: one client's, or
// everyone's. Raising any gives the shard's cutoffs a new, random edition.
const (
	everyonesCutoff = "all"
	noEdition       = "none"
	// maxCachedCutoffs is per shard. Client ids are free text, so there may be no end to them.
	maxCachedCutoffs = 4096
)

func cutoffName(client string) string {
	tag := token.TagOf(client)
	return hex.EncodeToString(tag[:])
}

// RevokeClient ends all the sessions that a client has now, and returns the longest lease.
func (s *Store) RevokeClient(ctx context.Context, client string) (time.Duration, error) {
	return s.raiseCutoffs(ctx, cutoffName(client), clientChanged(client))
}

// RevokeAll ends all the sessions that there are now, and returns the longest lease.
func (s *Store) RevokeAll(ctx context.Context) (time.Duration, error) {
	return s.raiseCutoffs(ctx, everyonesCutoff, Change{Kind: Cleared})
}

func (s *Store) raiseCutoffs(ctx context.Context, name string, change Change) (lease time.Duration, err error) {
	calls, logged := make([]scriptCall, Shards), change.encodeWith(&record.Ending{CutoffName: name})
	for shard := range calls {
		calls[shard] = scriptCall{[]string{s.keys.log(shard), s.keys.leases(shard), s.keys.counters(shard)}, withRandomness(logged, name)}
	}
	replies, err := s.runBatched(ctx, raiseCutoff, calls...)
	if err != nil {
		return 0, fmt.Errorf("store revocation: %w", err)
	}
	for _, reply := range replies {
		lease = max(lease, milliseconds(reply.Val()))
	}
	s.sweepCutOffLater(ctx)
	return lease, nil
}

// editions is what one read has learnt of each shard. It has to be asked afresh,
// as a cached cutoff is only as good as the edition that vouches for it.
type editions [Shards]*redis.StringCmd

func (s *Store) askEdition(ctx context.Context, pipe redis.Pipeliner, seen *editions, subject token.SubjectTag) {
	if shard := shardOf(subject); seen[shard] == nil {
		seen[shard] = pipe.HGet(ctx, s.keys.counters(shard), "edition")
	}
}

// cutoffCache holds, for one edition of a shard, the higher of each client's cutoff and everyone's.
type cutoffCache struct {
	mu       sync.Mutex
	edition  string
	byClient map[string]uint64
}

func (c *cutoffCache) get(edition, client string) (cutoff uint64, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cutoff, found = c.byClient[client]
	return cutoff, found && c.edition == edition
}

func (c *cutoffCache) put(edition, client string, cutoff uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.edition != edition || len(c.byClient) >= maxCachedCutoffs {
		c.edition, c.byClient = edition, map[string]uint64{}
	}
	c.byClient[client] = cutoff
}

// applyCutoffs marks the sessions that a bulk revocation has ended.
func (s *Store) applyCutoffs(ctx context.Context, sessions []Session, seen *editions) error {
	var unknown map[*Session]*redis.SliceCmd
	var pipe redis.Pipeliner
	for i := range sessions {
		session, shard := &sessions[i], shardOf(sessions[i].ID.Subject)
		if session.Status != Live || errors.Is(seen[shard].Err(), redis.Nil) {
			continue
		}
		client := session.Claims.ClientId
		if cutoff, found := s.cutoffs[shard].get(seen[shard].Val(), client); found {
			session.cutOffAt(cutoff)
			continue
		}
		if unknown == nil {
			unknown, pipe = map[*Session]*redis.SliceCmd{}, commands()
		}
		unknown[session] = pipe.HMGet(ctx, s.keys.counters(shard), everyonesCutoff, cutoffName(client))
	}
	if unknown == nil {
		return nil
	}

	if err := s.read(ctx, pipe); err != nil {
		return fmt.Errorf("read cutoffs: %w", err)
	}
	for session, reply := range unknown {
		cutoff, ok := highest(reply)
		if !ok {
			session.Status, session.Claims = Damaged, nil
			continue
		}
		shard := shardOf(session.ID.Subject)
		s.cutoffs[shard].put(seen[shard].Val(), session.Claims.ClientId, cutoff)
		session.cutOffAt(cutoff)
	}
	return nil
}

func highest(reply *redis.SliceCmd) (cutoff uint64, ok bool) {
	for _, value := range reply.Val() {
		if text, set := value.(string); set {
			n, err := strconv.ParseUint(text, 10, 64)
			if err != nil {
				return 0, false
			}
			cutoff = max(cutoff, n)
		}
	}
	return cutoff, reply.Err() == nil
}

func (s *Session) cutOffAt(cutoff uint64) {
	if s.Birth < cutoff {
		s.Status, s.Claims, s.cutOff = Revoked, nil, true
	}
}
