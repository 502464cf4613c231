package sessions

import (
	"crypto/hmac"
	"crypto/sha256"
	"hash"
	"sync"

	"github.com/tokengate/tokengate/shared/token"
)

// secrets signs tokens. The MAC keeps forgeries away from Redis, and keeps
// someone who can write to Redis from making tokens. It does not make a token
// valid by itself: the store must also hold its digest.
type secrets []*sync.Pool // of HMACs, which cost more to key than to use

func newSecrets(texts []string) secrets {
	pools := make(secrets, len(texts))
	for i, text := range texts {
		// Each use of a secret has a key of its own.
		derive := hmac.New(sha256.New, []byte(text))
		derive.Write([]byte("tokengate access token"))
		key := derive.Sum(nil)
		pools[i] = &sync.Pool{New: func() any { return hmac.New(sha256.New, key) }}
	}
	return pools
}

func (s secrets) sign(t *token.Token) { t.MAC = mac(s[0], t) }

func (s secrets) signed(t *token.Token) bool {
	for _, pool := range s {
		if want := mac(pool, t); hmac.Equal(want[:], t.MAC[:]) {
			return true
		}
	}
	return false
}

func mac(pool *sync.Pool, t *token.Token) [8]byte {
	h, _ := pool.Get().(hash.Hash)
	defer pool.Put(h)
	h.Reset()
	h.Write(t.Signed())
	return [8]byte(h.Sum(nil))
}
