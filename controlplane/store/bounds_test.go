package store

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/shared/token"
)

func TestAFullQueueRefusesAtOnceAndThenDrains(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		answer := make(chan struct{})
		b := &batcher{roundTrip: func(context.Context, []order) { <-answer }}
		ctx, cancel := context.WithTimeout(t.Context(), stepTimeout)
		defer cancel()
		for range lanes + maxWaiting {
			go func() { assert.NoError(t, b.send(ctx, make([]order, 1))) }()
		}
		synctest.Wait()
		assert.ErrorIs(t, b.send(ctx, make([]order, 1)), errQueueFull)

		close(answer)
		synctest.Wait()
		assert.NoError(t, b.send(ctx, make([]order, 1)))
	})
}

func TestASweepPastTheBoundIsGivenUpWithAWarning(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	s := &Store{log: slog.New(slog.NewTextHandler(&log, nil))}
	s.indexSweeps.Store(maxSweeps)
	s.sweepIndexLater(t.Context(), token.SubjectTag{}, "list")
	s.sweeps.Wait()
	assert.Contains(t, log.String(), "too many sweeps")
	assert.EqualValues(t, maxSweeps, s.indexSweeps.Load())
}
