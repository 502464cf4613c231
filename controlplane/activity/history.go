package activity

import (
	"context"
	"encoding/json/v2"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/store"
)

const (
	// FlushEvery is how often each replica must call Flush.
	FlushEvery = 500 * time.Millisecond
	// HistoryLength is how many revocations are kept.
	HistoryLength = 200

	historyLife   = 7 * 24 * time.Hour
	maxDetailSize = 512
)

var endings = []audit.Event{audit.Revoke, audit.Kick, audit.Reuse, audit.ClientDelete}

// Revocation is an audit line that tells of sessions' end.
type Revocation struct {
	At    time.Time `json:"at"`
	Event string    `json:"event"` // "revoke", "kick", "reuse" or "client_delete"
	Actor string    `json:"actor"`
	// Details are the line's other members, as text: subject, session_id, reason and so on.
	Details map[string]string `json:"details"`
}

// History is the latest revocations of all replicas. They reach Redis in the background,
// so that no revoke waits for them. It is safe for concurrent use.
type History struct {
	store *store.Store

	flushing sync.Mutex // a reader must wait for the lines that are on their way
	mu       sync.Mutex
	unsaved  []slog.Record
}

// NewHistory returns a history that is kept in a store.
func NewHistory(s *store.Store) *History { return &History{store: s} }

// Note takes any audit line.
func (h *History) Note(event audit.Event, line slog.Record) {
	if slices.Contains(endings, event) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.unsaved = latest(append(h.unsaved, line.Clone()))
	}
}

func latest[T any](items []T) []T { return items[max(len(items)-HistoryLength, 0):] }

// Flush stores what has been noted, or keeps it for the next time.
func (h *History) Flush(ctx context.Context) error {
	h.flushing.Lock()
	defer h.flushing.Unlock()
	h.mu.Lock()
	lines := h.unsaved
	h.unsaved = nil
	h.mu.Unlock()
	if len(lines) == 0 {
		return nil
	}

	entries := make([][]byte, len(lines))
	for i := range lines {
		entries[i], _ = json.Marshal(revocationOf(&lines[i]), json.Deterministic(true)) //nolint:errchkjson // it holds only valid text
	}
	err := h.store.AppendHistory(ctx, entries, HistoryLength, historyLife)
	if err != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.unsaved = latest(append(lines, h.unsaved...))
	}
	return err
}

func revocationOf(line *slog.Record) Revocation {
	r := Revocation{At: line.Time.UTC(), Details: map[string]string{}}
	for member := range line.Attrs {
		text := member.Value.String()
		switch text = strings.ToValidUTF8(text[:min(len(text), maxDetailSize)], "\uFFFD"); member.Key {
		case "audit":
			r.Event = text
		case "actor":
			r.Actor = text
		default:
			r.Details[member.Key] = text
		}
	}
	return r
}

// Recent returns the revocations, newest first. Another replica's may be FlushEvery late.
func (h *History) Recent(ctx context.Context) (recent []Revocation, err error) {
	if err := h.Flush(ctx); err != nil {
		return nil, err
	}
	entries, err := h.store.History(ctx)
	slices.Sort(entries)
	for _, entry := range slices.Compact(entries) { // a write whose reply was lost is made twice
		var r Revocation
		if json.Unmarshal([]byte(entry), &r) == nil && time.Since(r.At) < historyLife {
			recent = append(recent, r)
		}
	}
	slices.SortFunc(recent, func(a, b Revocation) int { return b.At.Compare(a.At) })
	return recent, err
}
