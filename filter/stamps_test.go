package filter_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/filter"
)

func TestOtherUsersRevocationsCostFewChecks(t *testing.T) {
	const users, seconds, perSecond = 500, 20, 1000
	r, random := newRig(t), rand.New(rand.NewPCG(1, 0))
	var tokens []string
	for i := range users {
		tokens = append(tokens, r.issue(strconv.Itoa(i)))
		r.use(tokens[i])
	}
	for range seconds {
		for range perSecond {
			r.announce(random.Uint64())
		}
		r.run(time.Second)
		for i, text := range tokens {
			require.Equal(t, strconv.Itoa(i), r.use(text))
		}
	}
	assert.Less(t, int(r.count(filter.Checks))-users, users*seconds/200)
}

func TestARevocationIsNotHiddenByLaterOnesInItsSlot(t *testing.T) {
	for _, syncBetween := range []bool{false, true} {
		for later := range uint64(4) {
			r, cached := started(t)
			r.revokeSubject("alice")
			for i := range later {
				if syncBetween {
					r.run(lease)
				}
				r.announce(subjectHash("alice") ^ (1+i/2)<<32)
			}
			r.run(lease)
			assert.Equal(t, "revoked", r.use(cached))
		}
	}
}
