package filter_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/wire"
)

// trial is a worker whose service may say anything.
type trial struct {
	*rig
	choices
	noise  []byte
	tokens []string
	sent   []sent
	// What answers that were well formed have said.
	vouched map[string]bool
	granted bool
}

type sent struct {
	*asking
	path, token string
}

// Whatever answers whichever calls, a worker must not panic, which would take down its
// VM, nor lose a request, nor admit on nonsense. Good answers must then set it right.
func FuzzAnswers(f *testing.F) {
	random := rand.NewChaCha8([32]byte{})
	for range 30 {
		script, noise := make([]byte, 600), make([]byte, 8)
		must(random.Read(script))
		must(random.Read(noise))
		f.Add(script, noise)
	}
	f.Fuzz(func(t *testing.T, script, noise []byte) {
		x := &trial{choices: script[:min(len(script), 1000)], noise: noise, vouched: map[string]bool{}}
		x.rig = newRig(t, everyIssuer, `"cache_size":1`, `"headers":{"x-name":"name","x-all":"extensions","x-org":"extensions.org","x-for":"audience"}`,
			`"routes":[{"prefix":"/phantom","phantom":true}, {"prefix":"/live","end_at_expiry":true},
				{"prefix":"/paid","limits":[{"name":"paid","per":"subject","rate":"1000/1s"}]}]`)
		x.keepsOpen, x.edition = true, 1
		x.tokens = []string{x.issue("alice"), x.issue("bob"), x.forge(), x.issueOutside("a.b.c", "corp", "carol", 0)}
		for len(x.choices) > 0 {
			x.step()
		}
		x.judgeVerdicts() // before good answers vouch for everybody
		x.requireRecovery()
		x.judgeVerdicts()
	})
}

func (x *trial) step() {
	switch n := x.below(16); {
	case n < 3:
		text, contentType := oneOf(&x.choices, x.tokens...), oneOf(&x.choices, "", "application/grpc")
		path := oneOf(&x.choices, "/", "/phantom", "/live", "/paid")
		x.sent = append(x.sent, sent{x.send(":path", path, "authorization", "Bearer "+text, "content-type", contentType), path, text})
	case n < 4:
		x.announce(subjectHash(oneOf(&x.choices, "alice", "bob", "carol")))
		x.edition++
	case n < 7 || len(x.network) == 0:
		x.skip(time.Duration(oneOf(&x.choices, 2, 20, 20, 130, 1000)) * time.Millisecond)
	default:
		f := x.take(x.network[x.below(len(x.network))].Path)
		headers := [][2]string{{":status", "200"}, {"content-type", wire.ContentType}}
		switch x.serveHonestly(f); {
		case n < 11:
			f.answer = x.distort(f.Path, f.answer, x.noise)
		case n < 12:
			headers[x.below(2)][1] = oneOf(&x.choices, "", "204", "503", "text/html")
			headers = append(headers, [2]string{wire.ReasonHeader, oneOf(&x.choices, "store_down", "revoked", string(x.noise))})
		}
		x.receive(f, headers, n != 11)
	}
	x.work()
}

// serveHonestly drops the marks of pending results, which may have been made up.
func (x *trial) serveHonestly(f *flight) {
	if f.Path == wire.CheckPath {
		request := new(wire.CheckRequest)
		must(0, request.UnmarshalVT(f.Body))
		request.Pending = nil
		f.Body = must(request.MarshalVT())
	}
	f.serve()
}

func (x *trial) receive(f *flight, headers [][2]string, isSuccess bool) {
	outage, err := filter.ReadStatus(headers)
	require.Equal(x.t, isSuccess, err == nil)
	if err != nil {
		require.True(x.t, outage.IsOutage())
		f.fail(outage)
		return
	}
	x.noteWhatItSays(f)
	require.Less(x.t, allocatedBy(func() { _ = x.worker.Answered(f.Call, bytes.NewReader(f.answer), x.now) }), mostForAnAnswer)
}

// noteWhatItSays reads an answer in the plain way.
func (x *trial) noteWhatItSays(f *flight) {
	if f.Path == wire.DrawPath {
		answer := new(wire.DrawResponse)
		x.granted = x.granted || answer.UnmarshalVT(f.answer) == nil &&
			slices.ContainsFunc(answer.Results, func(d *wire.Drawn) bool { return d.Granted > 0 && !d.Failed })
	}
	answer := new(wire.CheckResponse)
	if f.Path != wire.CheckPath || answer.UnmarshalVT(f.answer) != nil || len(answer.Results) != len(tokensOf(f.Call)) {
		return
	}
	for i, text := range tokensOf(f.Call) {
		result := answer.Results[i]
		if live := result.Live; result.Refusal == nil && len(result.Pending) == 0 &&
			live.GetIdentity().GetSubject() != "" && live.RemainingMs > 0 && len(live.Dependencies) > 0 {
			x.vouched[text] = true
		}
	}
}

func (x *trial) runHonestly(d time.Duration) {
	for end := x.now.Add(d); x.now < end; x.skip(20 * time.Millisecond) {
		for x.work(); len(x.network) > 0; {
			f := x.take(x.network[0].Path)
			x.serveHonestly(f)
			x.noteWhatItSays(f)
			f.deliver()
		}
	}
}

func (x *trial) requireRecovery() {
	x.skip(wire.MaxLease)
	x.ask(x.forge()) // an idle worker would hear nothing
	x.runHonestly(time.Second)

	dave := x.issue("dave")
	admitted := x.send(":path", "/paid", "authorization", "Bearer "+dave)
	x.runHonestly(100 * time.Millisecond)
	require.Equal(x.t, "dave", admitted.outcome)
	x.revoke(dave)
	x.skip(lease)
	refused := x.ask(dave)
	x.runHonestly(100 * time.Millisecond)
	require.Equal(x.t, "revoked", refused.outcome)

	for _, a := range x.asked {
		require.NotEqual(x.t, waiting, a.outcome)
		x.worker.Finish(a.id)
	}
	x.runHonestly(3 * time.Second)
	x.requireNothingHeld()
}

func (x *trial) judgeVerdicts() {
	for _, a := range x.sent {
		values := a.responseHeaders()
		if a.upstream != nil {
			values = a.upstream
			require.True(x.t, x.vouched[a.token] && (x.granted || a.path != "/paid"), "admitted on no good answer")
		}
		require.NotEmpty(x.t, a.outcome, "admitted as nobody")
		for name, value := range values {
			isUnsafe := strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
			require.False(x.t, isUnsafe || value != strings.TrimSpace(value), "%s: %.80q", name, value)
		}
	}
}
