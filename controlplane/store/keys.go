package store

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"regexp"
	"strings"

	"github.com/tokengate/tokengate/shared/token"
)

// Shards is fixed for the life of the stored format, as every token implies one.
const Shards = 16

// shardTags were picked so that shard i falls in the middle of the i-th sixteenth
// of a Redis Cluster's slots.
var shardTags = [Shards]string{"u0", "qp", "dj", "wz", "d2", "pv", "uh", "iy", "ly", "h9", "uv", "q6", "9s", "qn", "dt", "ha"}

func shardOf(subject token.SubjectTag) int { return int(subject[0]) % Shards }

// Namespace is the project:domain:env part of every key. The rest is
// type:owner:suffix, where the owner is a hash tag.
type Namespace string

var namespaceSyntax = regexp.MustCompile(`^[a-z0-9]+:[a-z0-9]+:[a-z0-9]+$`)

// ParseNamespace accepts exactly three parts, so that no namespace is a prefix of another.
func ParseNamespace(text string) (Namespace, error) {
	if !namespaceSyntax.MatchString(text) {
		return "", errors.New("must be project:domain:env, in lower-case letters and digits")
	}
	return Namespace(text), nil
}

func (n Namespace) key(kind, tag, suffix string) string {
	return string(n) + ":" + kind + ":{" + tag + "}:" + suffix
}

// subject is a Hash of a subject's first few sessions.
func (n Namespace) subject(subject token.SubjectTag) string {
	return n.key("subject", shardTags[shardOf(subject)], hex.EncodeToString(subject[:]))
}

// spilled is a Hash of one session that found its subject's Hash full.
func (n Namespace) spilled(id token.SessionID) string {
	return n.key("session", shardTags[shardOf(id.Subject)], id.String())
}

// index is a sorted set of a subject's spilled sessions, by their end.
func (n Namespace) index(subject token.SubjectTag) string {
	return n.key("index", shardTags[shardOf(subject)], hex.EncodeToString(subject[:]))
}

// revoked is an index that a revoke has taken away, while it is being swept.
func (n Namespace) revoked(subject token.SubjectTag) string {
	return n.key("revoked", shardTags[shardOf(subject)], strings.ToLower(rand.Text()))
}

// log is a shard's stream of changes.
func (n Namespace) log(shard int) string { return n.key("log", shardTags[shard], "changes") }

// leases is a sorted set of the lease lengths being granted from a shard's log.
func (n Namespace) leases(shard int) string { return n.key("lease", shardTags[shard], "granted") }

func (n Namespace) snapshot() string     { return n.key("bloom", "all", "snapshot") }
func (n Namespace) snapshotLock() string { return n.key("bloom", "all", "lock") }
func (n Namespace) format() string       { return n.key("config", "all", "format") }

// parseSubject is the inverse of subject.
func (n Namespace) parseSubject(key string) (token.SubjectTag, bool) {
	raw, err := hex.DecodeString(suffixOf(key))
	if err != nil || len(raw) != len(token.SubjectTag{}) {
		return token.SubjectTag{}, false
	}
	return token.SubjectTag(raw), key == n.subject(token.SubjectTag(raw))
}

// parseSpilled is the inverse of spilled.
func (n Namespace) parseSpilled(key string) (token.SessionID, bool) {
	id, err := token.ParseSessionID(suffixOf(key))
	return id, err == nil && key == n.spilled(id)
}

func suffixOf(key string) string { return key[strings.LastIndexByte(key, ':')+1:] }
