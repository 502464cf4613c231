package oauth

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestFailuresPastTheBoundAreRefusedWithNoDelay(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var failures throttle
		var refused atomic.Int64
		for range maxDelayed + 10 {
			go func() {
				assert.Error(t, failures.penalty())
				refused.Add(1)
			}()
		}
		synctest.Wait()
		assert.EqualValues(t, 10, refused.Load())

		time.Sleep(failureDelay)
		synctest.Wait()
		assert.EqualValues(t, maxDelayed+10, refused.Load())
	})
}
