// Package audit writes the log lines that say who changed what, and why.
package audit

import (
	"context"
	"log/slog"
	"time"
)

// Event is the "audit" member of a line. docs/service.md lists them.
type Event string

// The events.
const (
	Issue        Event = "issue"
	Refresh      Event = "refresh"
	Reuse        Event = "reuse"
	Kick         Event = "kick"
	Revoke       Event = "revoke"
	Change       Event = "change"
	Unblock      Event = "unblock"
	LoginAccept  Event = "login_accept"
	LoginReject  Event = "login_reject"
	ClientCreate Event = "client_create"
	ClientUpdate Event = "client_update"
	ClientSecret Event = "client_secret"
	ClientDelete Event = "client_delete"
	ClientRefuse Event = "client_refuse"
	KeyCreate    Event = "key_create"
	KeyDelete    Event = "key_delete"
)

// Actor is who made a call.
type Actor struct {
	Name    string
	Address string // of the connection, which may be a proxy's
}

type actorKey struct{}

// WithActor returns a context whose events are put down to an actor.
func WithActor(ctx context.Context, actor Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// Log is safe for concurrent use.
type Log struct {
	lines   slog.Handler
	readers []func(Event, slog.Record)
}

// New returns a log that writes through a logger, and shows each line to any readers.
func New(log *slog.Logger, readers ...func(Event, slog.Record)) *Log {
	return &Log{log.Handler(), readers}
}

// List is a detail that is shown even if it is empty.
func List(name string, texts []string) slog.Attr {
	shown := make([]string, len(texts))
	for i, text := range texts {
		shown[i] = Redact(text)
	}
	return slog.Any(name, shown)
}

// Done records an event. Empty texts are left out.
func (l *Log) Done(ctx context.Context, event Event, details ...slog.Attr) {
	l.write(ctx, slog.LevelInfo, "audit", event, details)
}

// Attempted records an event whose outcome is unknown if there was an error.
func (l *Log) Attempted(ctx context.Context, err error, event Event, details ...slog.Attr) {
	if err == nil {
		l.Done(ctx, event, details...)
		return
	}
	l.write(ctx, slog.LevelWarn, "audit: this may or may not have been stored", event, append(details, slog.Bool("unconfirmed", true)))
}

func (l *Log) write(ctx context.Context, level slog.Level, message string, event Event, details []slog.Attr) {
	actor, _ := ctx.Value(actorKey{}).(Actor)
	line := slog.NewRecord(time.Now(), level, message, 0)
	line.AddAttrs(slog.String("audit", string(event)), slog.String("actor", Redact(actor.Name)), slog.String("address", actor.Address))
	for _, detail := range details {
		if detail.Value.Kind() == slog.KindString {
			if detail.Value.String() == "" {
				continue
			}
			detail.Value = slog.StringValue(Redact(detail.Value.String()))
		}
		line.AddAttrs(detail)
	}
	_ = l.lines.Handle(ctx, line) // there is nowhere else to report a log that fails
	for _, read := range l.readers {
		read(event, line)
	}
}
