package oauth

import (
	"hash/maphash"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	failureBurst = 10
	failureEvery = time.Second
	// failureDelay holds a caller that waits for its answers to a few tries a second.
	failureDelay = 250 * time.Millisecond
	// maxDelayed leaves most of the room to callers that know their secrets.
	maxDelayed = 1024
	// Client ids share these, so made-up ones take no memory.
	failureBuckets = 256
)

var throttleSeed = maphash.MakeSeed()

// throttle counts failed authentications by client id, on one replica.
type throttle struct {
	once    sync.Once
	buckets [failureBuckets]*rate.Limiter
	delayed atomic.Int64
}

// tolerates counts a failure, and reports whether it is within the client's allowance.
func (t *throttle) tolerates(id string) bool {
	t.once.Do(func() {
		for i := range t.buckets {
			t.buckets[i] = rate.NewLimiter(rate.Every(failureEvery), failureBurst)
		}
	})
	return t.buckets[maphash.String(throttleSeed, id)%failureBuckets].Allow()
}

// penalty is the slow answer to a failure past the allowance.
func (t *throttle) penalty() error {
	if t.delayed.Add(1) <= maxDelayed {
		time.Sleep(failureDelay)
	}
	t.delayed.Add(-1)
	return &Error{Code: invalidClient, Description: "too many failed attempts; " + authenticationFailed, status: http.StatusTooManyRequests}
}
