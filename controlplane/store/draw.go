package store

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

// The most counts that a limit per address has, in all shards together.
const (
	MaxAddresses   = 100_000
	OverflowCounts = 1024 // shared by the addresses that find no room
)

// Draw takes allowances from one count. Its numbers are within the bounds of package wire.
type Draw struct {
	Limit       *wire.Limit
	LimitID, ID token.Digest // of the limit, and of this count of it
	Need, Ahead int64
	Reserve     int64 // what the need must leave for others
}

// draw.lua's numbers travel as packed doubles, which Lua need neither parse nor format.
const (
	numberSize = 8
	drawSize   = 10 * numberSize
	drawnSize  = 4 * numberSize
)

// Draw returns a result for each draw, in one round trip. An error is the cause of
// those that have failed.
func (c *Cache) Draw(ctx context.Context, draws []Draw) ([]wire.Drawn, error) {
	return c.draw(ctx, drawAllowances, draws)
}

// DrawCalls is Draw for the buckets of calls to providers. They are few, so it works
// when Redis is full.
func (c *Cache) DrawCalls(ctx context.Context, draws []Draw) ([]wire.Drawn, error) {
	return c.draw(ctx, drawForCalls, draws)
}

func (c *Cache) draw(ctx context.Context, script *redis.Script, draws []Draw) ([]wire.Drawn, error) {
	ctx, cancel := context.WithTimeout(ctx, cacheTimeout)
	defer cancel()
	calls, served := c.drawCalls(draws)
	replies, err := c.runEach(ctx, script, calls)

	results := make([]wire.Drawn, len(draws))
	for i := range results {
		results[i].Failed = true
	}
	for i, reply := range replies {
		if failure := readDrawn(reply, served[i], results); failure != nil {
			err = failure
		}
	}
	if err != nil {
		err = fmt.Errorf("draw from rate limits: %w", err)
	}
	return results, err
}

// drawCalls returns one call for each shard that has draws, and which draws each serves.
func (c *Cache) drawCalls(draws []Draw) (calls []scriptCall, served [][]int) {
	var sizes [Shards]int
	for i := range draws {
		sizes[draws[i].shard()]++
	}
	calls, served = make([]scriptCall, 0, min(len(draws), Shards)), make([][]int, 0, min(len(draws), Shards))
	for shard, size := range sizes {
		if size == 0 {
			continue
		}
		keys, packed, places := make([]string, 0, size), make([]byte, 0, size*drawSize), make([]int, 0, size)
		for i := range draws {
			if d := &draws[i]; d.shard() == shard {
				keys, packed, places = d.appendKeys(keys, c.keys), d.appendNumbers(packed), append(places, i)
			}
		}
		calls, served = append(calls, scriptCall{keys, []any{packed}}), append(served, places)
	}
	return calls, served
}

func (d *Draw) shard() int { return shardOfDigest(d.ID) }

func (d *Draw) appendKeys(keys []string, names Namespace) []string {
	kind := "bucket"
	if d.Limit.Algorithm == wire.Limit_ALGORITHM_WINDOW {
		kind = "window"
	}
	keys = append(keys, names.count(kind, d.shard(), d.ID[:]))
	if d.Limit.Per != wire.Limit_PER_ADDRESS {
		return keys
	}
	overflow := slices.Concat(d.LimitID[:], []byte{d.ID[1] % (OverflowCounts / Shards)})
	return append(keys, names.addresses(d.shard(), d.LimitID), names.count(kind, d.shard(), overflow))
}

func (d *Draw) appendNumbers(packed []byte) []byte {
	limit, room := d.Limit, int64(0)
	if limit.Per == wire.Limit_PER_ADDRESS {
		room = MaxAddresses / Shards
	}
	for _, n := range [...]int64{int64(limit.Algorithm), limit.Count, limit.PeriodMs, limit.Burst, max(limit.HoldMs, 1), d.Need, d.Ahead, d.Reserve, room} {
		packed = appendNumber(packed, float64(n))
	}
	return appendNumber(packed, rand.Float64()) //nolint:gosec // jitter need not be secret
}

func appendNumber(packed []byte, n float64) []byte {
	return binary.LittleEndian.AppendUint64(packed, math.Float64bits(n))
}

func readDrawn(reply *redis.Cmd, places []int, results []wire.Drawn) error {
	packed, err := reply.Text()
	if err != nil {
		return err
	}
	if len(packed) != len(places)*drawnSize {
		return fmt.Errorf("the script answered %d draws with %d bytes", len(places), len(packed))
	}
	next := func() int64 {
		bits := binary.LittleEndian.Uint64([]byte(packed[:numberSize]))
		packed = packed[numberSize:]
		return int64(math.Float64frombits(bits))
	}
	for _, i := range places {
		results[i] = wire.Drawn{Granted: next(), Remaining: next(), RetryMs: next(), ResetMs: next()}
	}
	return nil
}
