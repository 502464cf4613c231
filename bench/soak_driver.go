package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	soakConnections = 48
	// Envoy takes a longer queue of its own answers for a flood, and closes the connection.
	pipelineDepth = 2
	// answerPatience is above Envoy's stream_idle_timeout, so a request that hangs shows as a wrong answer.
	answerPatience = time.Minute
	wrongsLogged   = 10
)

// A driver sends rounds to one gateway.
type driver struct {
	*gateway
	program string
	lines   [soakConnections]line
	rounds  int

	mu sync.Mutex
	tally
}

// A tally counts a gateway's answers.
type tally struct {
	statuses [600]int
	tokens   int // distinct ones that were admitted
	wrong    int
}

func (t *tally) requests() (n int) {
	for _, answers := range t.statuses {
		n += answers
	}
	return n
}

func (d *driver) play(ctx context.Context, r round) error {
	// All but the first line, which lasts the whole soak, take turns to reopen.
	d.lines[1+d.rounds%(soakConnections-1)].close()
	d.rounds++

	var group errgroup.Group
	for i, visits := range slices.Collect(slices.Chunk(r.visits, roundSize/soakConnections)) {
		group.Go(func() error { return d.exchange(ctx, &d.lines[i], visits) })
	}
	for _, v := range r.hangUps {
		group.Go(func() error {
			var l line
			defer l.close()
			return l.send(ctx, d.Addr, v)
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("%s: %w", d.program, err)
	}
	return nil
}

func (d *driver) exchange(ctx context.Context, l *line, visits []visit) error {
	for batch := range slices.Chunk(visits, pipelineDepth) {
		sent := time.Now()
		if err := l.send(ctx, d.Addr, batch...); err != nil {
			return err
		}
		for _, v := range batch {
			a, err := readAnswer(l.answers)
			if err != nil {
				return fmt.Errorf("read an answer: %w", err)
			}
			d.note(v, a, sent)
		}
	}
	return nil
}

func (d *driver) note(v visit, a answer, sent time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.statuses[a.status]++
	if v.counted && a.status == http.StatusOK {
		d.tokens++
	}
	if !v.allows(a, sent, time.Now()) {
		if d.wrong++; d.wrong <= wrongsLogged {
			log.Printf("%s: wrong answer %d %s (RateLimit header: %t, routed: %t) for a token live until %s",
				d.program, a.status, bytes.TrimSpace(a.body), a.announcesLimit, v.routed, v.liveUntil.Format(time.TimeOnly))
		}
	}
}

// A line is a connection that opens when it is needed.
type line struct {
	conn     net.Conn
	answers  *bufio.Reader
	requests []byte
}

func (l *line) send(ctx context.Context, addr string, visits ...visit) (err error) {
	if l.conn == nil {
		if l.conn, err = new(net.Dialer).DialContext(ctx, "tcp", addr); err != nil {
			return err
		}
		l.answers = bufio.NewReader(l.conn)
	}
	l.requests = l.requests[:0]
	for _, v := range visits {
		l.requests = v.appendRequest(l.requests)
	}
	if err := l.conn.SetDeadline(time.Now().Add(answerPatience)); err != nil {
		return err
	}
	_, err = l.conn.Write(l.requests)
	return err
}

func (l *line) close() {
	if l.conn != nil {
		_ = l.conn.Close()
		l.conn = nil
	}
}

type answer struct {
	status         int
	announcesLimit bool
	body           []byte // valid until the next read
}

// readAnswer reads only what Envoy writes, and so spares http.ReadResponse's allocations.
func readAnswer(r *bufio.Reader) (a answer, err error) {
	var length int
	for {
		text, err := r.ReadSlice('\n')
		if err != nil {
			return answer{}, err
		}
		name, value, _ := bytes.Cut(bytes.TrimSpace(text), []byte(" "))
		switch string(name) {
		case "HTTP/1.1":
			status, _, _ := bytes.Cut(value, []byte(" "))
			a.status, err = strconv.Atoi(string(status))
		case "content-length:":
			length, err = strconv.Atoi(string(value))
		case "ratelimit:":
			a.announcesLimit = true
		case "":
			if a.body, err = r.Peek(length); err == nil {
				_, err = r.Discard(length)
			}
			return a, err
		}
		if err != nil {
			return answer{}, err
		}
	}
}
