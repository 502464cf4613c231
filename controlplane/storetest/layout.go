package storetest

import (
	"fmt"
	"testing"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/shared/token"
)

// Namespace is where the tests keep their keys.
const Namespace = "auth:token:test"

// The key names of format 1 are written out again here on purpose: a store that
// moved its keys would lose every session on an upgrade, and must fail the tests.
var shardTags = [store.Shards]string{"u0", "qp", "dj", "wz", "d2", "pv", "uh", "iy", "ly", "h9", "uv", "q6", "9s", "qn", "dt", "ha"}

// SnapshotKey is the Bloom snapshot's Hash.
const SnapshotKey = Namespace + ":bloom:{all}:snapshot"

// ShardOf returns the number of a subject's shard.
func ShardOf(subject string) int { return int(token.TagOf(subject)[0]) % store.Shards }

func key(kind, subject, suffix string) string {
	return fmt.Sprintf("%s:%s:{%s}:%s", Namespace, kind, shardTags[ShardOf(subject)], suffix)
}

func hexTag(subject string) string { return fmt.Sprintf("%x", token.TagOf(subject)) }

// SubjectKey is the Hash of a subject's first sessions.
func SubjectKey(subject string) string { return key("subject", subject, hexTag(subject)) }

// IndexKey is the sorted set of a subject's spilled sessions.
func IndexKey(subject string) string { return key("index", subject, hexTag(subject)) }

// SpilledKey is the Hash that a session has to itself if it spills.
func SpilledKey(s *store.Session) string { return key("session", s.Claims.Subject, s.ID.String()) }

// LogKey is the log of a subject's shard.
func LogKey(subject string) string { return key("log", subject, "changes") }

// Append adds count entries of one kind to the log of a subject's shard, far
// faster than the store could. The hash of each is 7.
func (r *Redis) Append(tb testing.TB, subject string, kind store.Kind, count int) {
	tb.Helper()
	r.Must(tb, "EVAL", `
		for _ = 1, tonumber(ARGV[2]) do
			redis.call('XADD', KEYS[1], '1-*', 'e', struct.pack('>I6BI8', math.random(2^30), tonumber(ARGV[1]), 7))
		end
		return 0`, 1, LogKey(subject), int(kind), count)
}
