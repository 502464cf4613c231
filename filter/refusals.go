package filter

import (
	"time"

	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/words"
)

const (
	refusalLife = 30 * time.Second // and up to as much again
	refusalSets = 4096
	refusalWays = 4
)

// refusals remembers tokens that can never become good. It is apart from the
// cache so that bad tokens cannot push good ones out.
type refusals [refusalSets][refusalWays]remembered

type remembered struct {
	key     key // spares most tokens their digest, which for a JWT costs more than the rest of a miss
	digest  token.Digest
	until   Instant
	refusal reason.Reason
}

func (t *refusals) set(k key) *[refusalWays]remembered { return &t[(k>>16)%refusalSets] }

// recall returns the refusal that a token has had in a realm, if any.
func (w *Worker) recall(r *realm, bearer string, now Instant) reason.Reason {
	k := key(words.Hash(w.cache.seed, bearer)).in(r.id)
	set := w.refusals.set(k)
	for i := range set {
		if set[i].key == k && now < set[i].until && set[i].digest == token.DigestOf(bearer) {
			return set[i].refusal
		}
	}
	return reason.None
}

func (w *Worker) remember(r *realm, bearer string, refusal reason.Reason, now Instant) {
	k := key(words.Hash(w.cache.seed, bearer)).in(r.id)
	set := w.refusals.set(k)
	victim := &set[0]
	for i := range set {
		if set[i].until < victim.until {
			victim = &set[i]
		}
	}
	*victim = remembered{k, token.DigestOf(bearer), now.Add(w.between(refusalLife, 2*refusalLife)), refusal}
}
