package httpapi

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/shared/reason"
)

// ItemSize is about what a call needs to work on one token, draw or session.
const ItemSize = 1 << 10

// ErrOverloaded refuses a call before it has done anything.
var ErrOverloaded = &Problem{
	Title: http.StatusText(http.StatusServiceUnavailable), Status: http.StatusServiceUnavailable,
	Detail: "this replica has too many such calls under way; nothing was done, so try again",
	Reason: reason.Overloaded.String(), cause: errors.New("too many such calls are under way"),
}

// Room bounds the calls of one kind that are under way, and the bytes that they hold.
// Nothing queues for it. docs/bounds.md lists the rooms.
type Room struct {
	calls, bytes atomic.Int64 // what is left
}

// NewRoom returns an empty room.
func NewRoom(calls, bytes int64) *Room {
	r := new(Room)
	r.calls.Store(calls)
	r.bytes.Store(bytes)
	return r
}

// visit is a call in a room.
type visit struct {
	room  *Room
	bytes int64
}

const visitKey = "visit"

// Admit is middleware that runs a call in the room, or returns ErrOverloaded.
func (r *Room) Admit(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c *echo.Context) error {
		v := &visit{room: r}
		defer v.leave()
		if r.calls.Add(-1) < 0 {
			return ErrOverloaded
		}
		c.Set(visitKey, v)
		return next(c)
	}
}

func (v *visit) leave() {
	v.room.bytes.Add(v.bytes)
	v.room.calls.Add(1)
}

// Reserve counts bytes against the room that admitted a call, until the call ends. It
// returns ErrOverloaded if they do not fit.
func Reserve(c *echo.Context, bytes int) error {
	v := c.Get(visitKey).(*visit)
	v.bytes += int64(bytes)
	if v.room.bytes.Add(-int64(bytes)) < 0 {
		return ErrOverloaded
	}
	return nil
}

// reserving reads a body of unknown length.
type reserving struct {
	call *echo.Context
	body io.Reader
}

func (r reserving) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	if full := Reserve(r.call, n); full != nil {
		return n, full
	}
	return n, err
}
