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

// sharedTag is that of the keys that belong to no shard.
const sharedTag = "all"

var allTags = append([]string{sharedTag}, shardTags[:]...)

// TokenRef stands for one token of a session.
type TokenRef struct {
	Session token.SessionID
	Digest  token.Digest
}

func shardOf(subject token.SubjectTag) int { return int(subject[0]) % Shards }

func shardOfDigest(digest token.Digest) int { return int(digest[0]) % Shards }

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

func (n Namespace) ofSubject(kind string, subject token.SubjectTag) string {
	return n.key(kind, shardTags[shardOf(subject)], hex.EncodeToString(subject[:]))
}

func (n Namespace) ofSession(kind string, id token.SessionID) string {
	return n.key(kind, shardTags[shardOf(id.Subject)], id.String())
}

// subject is a Hash of a subject's first few sessions.
func (n Namespace) subject(subject token.SubjectTag) string { return n.ofSubject("subject", subject) }

// spilled is a Hash of one session that found its subject's Hash full.
func (n Namespace) spilled(id token.SessionID) string { return n.ofSession("session", id) }

// index is a sorted set of a subject's spilled sessions, by their deadline.
func (n Namespace) index(subject token.SubjectTag) string { return n.ofSubject("index", subject) }

// births is a sorted set of the same sessions, oldest first.
func (n Namespace) births(subject token.SubjectTag) string { return n.ofSubject("births", subject) }

// standing is a Hash of a subject's block, its fence and how far its index is settled.
func (n Namespace) standing(subject token.SubjectTag) string { return n.ofSubject("standing", subject) }

// extras is a sorted set of a session's access tokens other than the main one.
func (n Namespace) extras(id token.SessionID) string { return n.ofSession("access", id) }

// spent is a List of a session's latest spent refresh tokens and their successors.
func (n Namespace) spent(id token.SessionID) string { return n.ofSession("spent", id) }

// code is a String with what an authorization code grants.
func (n Namespace) code(t TokenRef) string {
	return n.key("code", shardTags[shardOf(t.Session.Subject)], hex.EncodeToString(t.Digest[:]))
}

// challenge is a String that marks a login challenge as answered.
func (n Namespace) challenge(digest token.Digest) string { return n.ofDigest("challenge", digest, "") }

// revoked is an index that a revoke has taken away, while it is being swept.
func (n Namespace) revoked(subject token.SubjectTag) string {
	return n.key("revoked", shardTags[shardOf(subject)], strings.ToLower(rand.Text()))
}

// log is a shard's stream of changes.
func (n Namespace) log(shard int) string { return n.key("log", shardTags[shard], "changes") }

// leases is a sorted set of the lease lengths being granted from a shard's log.
func (n Namespace) leases(shard int) string { return n.key("lease", shardTags[shard], "granted") }

// counters is a Hash of a shard's birth counter and cutoffs.
func (n Namespace) counters(shard int) string { return n.key("counters", shardTags[shard], "births") }

// crowded is a sorted set of a shard's subjects that have long indexes.
func (n Namespace) crowded(shard int) string { return n.key("crowded", shardTags[shard], "subjects") }

// count is a bucket's Hash or a window's sorted set.
func (n Namespace) count(kind string, shard int, id []byte) string {
	var suffix [2 * (len(token.Digest{}) + 1)]byte
	return n.key(kind, shardTags[shard], string(hex.AppendEncode(suffix[:0], id)))
}

// addresses is a sorted set of a shard's counts for a limit per address, by when they lapse.
func (n Namespace) addresses(shard int, limit token.Digest) string {
	return n.key("addresses", shardTags[shard], hex.EncodeToString(limit[:]))
}

func (n Namespace) ofDigest(kind string, digest token.Digest, suffix string) string {
	return n.key(kind, shardTags[shardOfDigest(digest)], hex.EncodeToString(digest[:])+suffix)
}

// deny is a Hash of the cutoff for the outside tokens that have a mark.
func (n Namespace) deny(mark Mark) string { return n.ofDigest("deny", token.Digest(mark), "") }

// registration is a Hash of the issuers that an outside token is registered with.
func (n Namespace) registration(digest token.Digest) string {
	return n.ofDigest("registration", digest, "")
}

// jwks is three Strings: an outside issuer's keys, how their last fetch went, and its lock.
func (n Namespace) jwks(id token.Digest) (set, status, lock string) {
	return n.ofDigest("jwks", id, ":set"), n.ofDigest("jwks", id, ":status"), n.ofDigest("jwks", id, ":lock")
}

// lookup is three Strings: what a provider said of a token, the mark of a call that
// failed, and the lock of a call under way.
func (n Namespace) lookup(id token.Digest) (answer, failure, lock string) {
	return n.ofDigest("lookup", id, ":answer"), n.ofDigest("lookup", id, ":failure"), n.ofDigest("lookup", id, ":lock")
}

// fence is a String that is written only to be confirmed.
func (n Namespace) fence(tag string) string { return n.key("fence", tag, "write") }

// absent is never written.
func (n Namespace) absent(tag string) string { return n.key("absent", tag, "probe") }

func (n Namespace) clients() string      { return n.key("config", sharedTag, "clients") }
func (n Namespace) keyring() string      { return n.key("config", sharedTag, "keys") }
func (n Namespace) snapshot() string     { return n.key("bloom", sharedTag, "snapshot") }
func (n Namespace) snapshotLock() string { return n.key("bloom", sharedTag, "lock") }
func (n Namespace) endings() string      { return n.key("audit", sharedTag, "endings") }
func (n Namespace) sweepReport() string  { return n.key("sweep", sharedTag, "report") }
func (n Namespace) sweepLock() string    { return n.key("sweep", sharedTag, "lock") }
func (n Namespace) format() string       { return n.key("config", sharedTag, "format") }

// isLasting reports whether a key is of a kind that is meant to have no TTL.
func (n Namespace) isLasting(key string) bool {
	return strings.HasPrefix(key, string(n)+":config:") || strings.HasPrefix(key, string(n)+":counters:")
}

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

func tagOf(key string) string {
	return key[strings.IndexByte(key, '{')+1 : strings.IndexByte(key, '}')]
}

func suffixOf(key string) string { return key[strings.LastIndexByte(key, ':')+1:] }
