package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Entry is one change and its place in a shard's log.
type Entry struct {
	Position
	Change
	Ending Ending
}

// Run is consecutive entries of one shard's log, oldest first.
type Run []Entry

// Last returns the position of a run that is not empty.
func (r Run) Last() Position { return r[len(r)-1].Position }

// After returns what follows p. It reports false if p is not in the run.
func (r Run) After(p Position) (Run, bool) {
	if len(r) == 0 {
		return nil, false
	}
	i := p.Number - r[0].Number // huge if p comes before the run
	if i >= uint64(len(r)) || r[i].Position != p {
		return nil, false
	}
	return r[i+1:], true
}

// OpenLogs creates any log that is missing, and records that revokes must allow
// for a lease of this length until hold has passed.
func (s *Store) OpenLogs(ctx context.Context, lease, hold time.Duration) error {
	pipe := commands()
	// Scripts of one key each, which unlike others run while their slot is being moved.
	for shard := range Shards {
		openLog.EvalSha(ctx, pipe, []string{s.keys.log(shard)}, withRandomness(Change{Kind: Started}.encode())...)
		announceLease.EvalSha(ctx, pipe, []string{s.keys.leases(shard)}, withRandomness(lease.Milliseconds(), hold.Milliseconds())...)
	}
	if err := s.exec(ctx, pipe); err != nil {
		return fmt.Errorf("open logs: %w", err)
	}
	return nil
}

// ReadTails returns the end of each shard's log: at most limit entries, and none
// numbered below the cursor's.
func (s *Store) ReadTails(ctx context.Context, from *Cursor, limit int) ([Shards]Run, error) {
	return s.readLogs(ctx, func(pipe redis.Pipeliner, shard int) *redis.XMessageSliceCmd {
		return pipe.XRevRangeN(ctx, s.keys.log(shard), "+", streamID(from[shard]), int64(limit))
	})
}

// ReadFrom returns at most limit entries of each shard's log, from the cursor's
// own number on.
func (s *Store) ReadFrom(ctx context.Context, from *Cursor, limit int) ([Shards]Run, error) {
	return s.readLogs(ctx, func(pipe redis.Pipeliner, shard int) *redis.XMessageSliceCmd {
		return pipe.XRangeN(ctx, s.keys.log(shard), streamID(from[shard]), "+", int64(limit))
	})
}

// ReadShard is ReadFrom for one shard.
func (s *Store) ReadShard(ctx context.Context, shard int, from Position, limit int) (Run, error) {
	pipe := commands()
	reply := pipe.XRangeN(ctx, s.keys.log(shard), streamID(from), "+", int64(limit))
	if err := s.exec(ctx, pipe); err != nil {
		return nil, fmt.Errorf("read log: %w", err)
	}
	return decodeRun(reply.Val())
}

func (s *Store) readLogs(ctx context.Context, read func(redis.Pipeliner, int) *redis.XMessageSliceCmd) (runs [Shards]Run, err error) {
	pipe := commands()
	var replies [Shards]*redis.XMessageSliceCmd
	for shard := range replies {
		replies[shard] = read(pipe, shard)
	}
	if err := s.exec(ctx, pipe); err != nil {
		return runs, fmt.Errorf("read logs: %w", err)
	}
	for shard, reply := range replies {
		if runs[shard], err = decodeRun(reply.Val()); err != nil {
			return runs, fmt.Errorf("read %s: %w", s.keys.log(shard), err)
		}
	}
	return runs, nil
}

const (
	streamEpoch = "1-"
	entrySize   = 6 + 1 + 8 // link, kind, hash; an Ending may follow
)

func streamID(p Position) string { return streamEpoch + strconv.FormatUint(p.Number, 10) }

// decodeRun takes messages in either order. The run begins after the last hole,
// or at the last unreadable entry, so that no cursor continues across either.
func decodeRun(messages []redis.XMessage) (Run, error) {
	run := make(Run, len(messages))
	for i, message := range messages {
		number, err := strconv.ParseUint(strings.TrimPrefix(message.ID, streamEpoch), 10, 64)
		if err != nil {
			return nil, errors.New("an entry's id was not made by tokengate: delete the key")
		}
		text, _ := message.Values["e"].(string)
		if raw := []byte(text); len(raw) >= entrySize {
			run[i] = Entry{Position{number, [6]byte(raw)}, Change{Kind(raw[6]), binary.BigEndian.Uint64(raw[7:])}, Ending(raw[entrySize:])}
		} else {
			run[i] = Entry{Number: number, Kind: Started}
		}
	}
	if len(run) > 1 && run[0].Number > run[1].Number {
		slices.Reverse(run)
	}
	for i := len(run) - 1; i > 0; i-- {
		if run[i].Number != run[i-1].Number+1 || run[i].Kind == Started {
			return run[i:], nil
		}
	}
	return run, nil
}
