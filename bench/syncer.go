package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/tokengate/tokengate/shared/bloom"
	"github.com/tokengate/tokengate/shared/wire"
)

// A syncer speaks to a replica as a busy worker does, on a connection of its own. It keeps only its cursors.
type syncer struct {
	net.Conn
	in      *bufio.Reader
	key     string
	request wire.SyncRequest
	body    bytes.Buffer

	received int // bytes of answers
}

func (t *tokengate) newSyncer(ctx context.Context) (*syncer, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", t.service.FilterAddr)
	if err != nil {
		return nil, err
	}
	report := &wire.WorkerReport{Id: rand.Uint64(), Proxy: []byte("gateway-7d9c6b5f4-x2x9k.edge")} //nolint:gosec // it is no secret
	return &syncer{Conn: conn, in: bufio.NewReader(conn), key: t.service.Options.Keys.Filter, request: wire.SyncRequest{Report: report}}, nil
}

// call does without http.Client, which would take as much CPU as the service that is being measured.
func (s *syncer) call(path string, body []byte, answer io.Writer) error {
	if err := s.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(s, "POST %s HTTP/1.1\r\nHost: tokengate\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", path, s.key, len(body), body); err != nil {
		return err
	}
	response, err := http.ReadResponse(s.in, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	size, err := io.Copy(answer, response.Body)
	if s.received += int(size); response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %w: %s %s", path, errRefused, response.Status, response.Header.Get(wire.ReasonHeader))
	}
	return err
}

var errRefused = errors.New("refused")

func (s *syncer) sync() (*wire.SyncResponse, error) {
	s.request.Report.Requests++
	body, err := s.request.MarshalVT()
	if err != nil {
		return nil, err
	}
	s.body.Reset()
	answer := new(wire.SyncResponse)
	if err := s.call(wire.SyncPath, body, &s.body); err != nil {
		return nil, err
	}
	if err := answer.UnmarshalVT(s.body.Bytes()); err != nil {
		return nil, err
	}
	if len(s.request.Cursor) > 0 && (answer.Restart || len(s.request.BloomCursor) > 0 && answer.Bloom == nil) {
		return nil, errors.New("a worker lost its place in the log")
	}
	s.request.Cursor, s.request.BloomCursor = answer.Cursor, answer.Bloom.GetCursor()
	return answer, nil
}

// snapshot fetches and reads the Bloom filter.
func (s *syncer) snapshot() (filter *bloom.Filter, size int, err error) {
	var raw bytes.Buffer
	if err := s.call(wire.SnapshotPath, nil, &raw); err != nil {
		return nil, 0, err
	}
	size = raw.Len()
	filter, err = bloom.Read(&raw)
	return filter, size, err
}

// awaitSnapshot returns once the replica offers an edition newer than the given one.
func (s *syncer) awaitSnapshot(ctx context.Context, after int64) error {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if answer, err := s.sync(); err != nil || answer.SnapshotEdition > after {
			return err
		}
	}
	return ctx.Err()
}
