package store

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/shared/token"
)

// ShedIndexes unlists lapsed sessions from long indexes, which logins also do while
// they last. It must be called every few seconds: Redis frees a key that lapses in
// one step, however large it is.
func (s *Store) ShedIndexes(ctx context.Context, now time.Time) error {
	pipe := commands()
	var due [Shards]*redis.StringSliceCmd
	for shard := range due {
		due[shard] = pipe.ZRangeArgs(ctx, redis.ZRangeArgs{
			Key: s.keys.crowded(shard), ByScore: true, Start: "0", Stop: strconv.FormatInt(now.UnixMilli(), 10), Count: sweepBatch,
		})
	}
	if err := s.read(ctx, pipe); err != nil {
		return fmt.Errorf("find long indexes: %w", err)
	}
	for shard, tags := range due {
		for _, tag := range tags.Val() {
			var subject token.SubjectTag
			copy(subject[:], tag)
			call := s.subjectCall(subject, nil, now)
			call.keys, call.args = append(call.keys, s.keys.crowded(shard)), append(call.args, tag)
			for more := true; more; {
				var err error
				if more, err = s.run(ctx, shedIndex, call).Bool(); err != nil {
					return fmt.Errorf("shed index: %w", err)
				}
			}
		}
	}
	return nil
}
