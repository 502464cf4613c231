package feed_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/wire"
)

const (
	lease   = 250 * time.Millisecond
	leaseMs = uint32(lease / time.Millisecond)
)

var quiet = slog.New(slog.DiscardHandler)

func start(t *testing.T) (*storetest.Redis, *store.Store, *feed.Feed) {
	t.Helper()
	r := storetest.Start(t)
	s := r.Open(t)
	return r, s, feed.New(s, lease, quiet)
}

func ask(t *testing.T, f *feed.Feed, cursor, bloomCursor []byte) *wire.SyncResponse {
	t.Helper()
	answer, err := f.Sync(t.Context(), &wire.SyncRequest{Cursor: cursor, BloomCursor: bloomCursor})
	require.NoError(t, err)
	return answer
}

func tail(t *testing.T, f *feed.Feed) []byte {
	t.Helper()
	return ask(t, f, nil, nil).Cursor
}

// logOut revokes a subject, and returns the event that should say so.
func logOut(t *testing.T, s *store.Store, subject string) *wire.Event {
	t.Helper()
	storetest.LogOut(t, s, subject)
	return &wire.Event{Kind: wire.Event_KIND_CHANGED, Hash: storetest.NewSession(subject, time.Now()).Dependencies()[1]}
}

// watchedContext tells when its user starts to wait.
type watchedContext struct {
	context.Context
	waiting func()
}

func (c watchedContext) Done() <-chan struct{} {
	c.waiting()
	return c.Context.Done()
}

// arrive starts a sync, and returns once that is waiting for its read.
func arrive(t *testing.T, f *feed.Feed, cursor []byte) (finish func() (*wire.SyncResponse, error)) {
	t.Helper()
	waiting, done := make(chan struct{}), make(chan struct{})
	var answer *wire.SyncResponse
	var err error
	go func() {
		defer close(done)
		answer, err = f.Sync(watchedContext{t.Context(), sync.OnceFunc(func() { close(waiting) })}, &wire.SyncRequest{Cursor: cursor})
	}()
	<-waiting
	return func() (*wire.SyncResponse, error) {
		<-done
		return answer, err
	}
}
