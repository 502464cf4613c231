package filter_test

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

// rig is a worker, a model service and the network between them. Calls stay in
// the network until a test takes one, or lets time run.
type rig struct {
	*model
	t       testing.TB
	now     filter.Instant
	config  *filter.Config
	worker  *filter.Worker
	source  string // Envoy's source.address
	network []*flight
	asked   []*asking
	// outage, if set, fails every call that time delivers.
	outage reason.Reason
	// keepsOpen leaves it to the test to finish requests.
	keepsOpen bool
	// onVerdict, if set, hears of each verdict that was waited for or ends a stream.
	onVerdict func(*asking)
}

// newConfig takes members of the filter's configuration.
func newConfig(tb testing.TB, settings ...string) *filter.Config {
	tb.Helper()
	config, err := parse(`{` + strings.Join(append([]string{`"cluster":"c","key":"k"`}, settings...), ",") + `}`)
	require.NoError(tb, err)
	return config
}

func newRig(tb testing.TB, settings ...string) *rig {
	tb.Helper()
	config := newConfig(tb, settings...)
	r := &rig{t: tb, config: config, source: "192.0.2.1:4000", now: new(filter.Clock).Instant(0, 0), worker: filter.NewWorker(config, 1)}
	r.model = &model{
		now: &r.now, random: rand.New(rand.NewPCG(1, 2)),
		sessions: map[string]*session{}, buckets: map[string]*bucket{}, pageSize: math.MaxInt32, recheck: 10 * time.Minute,
	}
	return r
}

// asking is one request, and its outcome once it has one.
type asking struct {
	id       filter.RequestID
	outcome  string // the admitted subject, "" for nobody, or the reason
	shadowed string
	ended    string            // why its stream was ended
	upstream map[string]string // the identity headers
	edits    []string
	response filter.Response
	session  string
	arrived  filter.Instant
	decided  filter.Instant
}

const waiting = "(waiting)"

func (r *rig) ask(text string) *asking { return r.send("authorization", "Bearer "+text) }

// send makes a request with these names and values.
func (r *rig) send(fields ...string) *asking {
	a := &asking{id: filter.RequestID(len(r.asked)), outcome: waiting, arrived: r.now}
	r.asked = append(r.asked, a)
	headers := r.headers()
	for field := range slices.Chunk(fields, 2) {
		value := []byte(field[1])
		defer clear(value) // the adapter reuses it too
		headers.Add(field[0], unsafe.String(unsafe.SliceData(value), len(value)))
	}
	verdict := r.worker.Request(a.id, headers, r.now)
	for _, e := range headers.Edits {
		a.edits = append(a.edits, []string{"-", "+", "="}[e.Action]+e.Name+string(e.Value))
	}
	if verdict != nil {
		r.record(a, verdict)
	}
	return a
}

// headers starts from a GET of the root.
func (r *rig) headers(fields ...string) *filter.Headers {
	headers := filter.NewHeaders(r.config, func() string { return r.source })
	for field := range slices.Chunk(append([]string{":method", "GET", ":authority", "app.example", ":path", "/"}, fields...), 2) {
		headers.Add(field[0], field[1])
	}
	return headers
}

func (r *rig) record(a *asking, verdict *filter.Verdict) {
	a.decided = r.now
	if verdict.Refusal != reason.None {
		a.response = verdict.Response()
	}
	if a.outcome != waiting {
		require.True(r.t, r.keepsOpen && a.upstream != nil && a.ended == "" && verdict.Refusal != reason.None, "a request was decided twice")
		a.ended = verdict.Refusal.String()
		return
	}
	a.outcome, a.shadowed = verdict.Refusal.String(), verdict.Shadowed.String()
	for name, value := range verdict.Headers {
		if a.upstream == nil {
			a.upstream = map[string]string{}
		}
		a.upstream[name] = string(value)
	}
	a.outcome, a.session = cmp.Or(a.outcome, a.upstream["x-auth-subject"]), a.upstream["x-auth-session"]
	if !r.keepsOpen {
		r.worker.Finish(a.id)
	}
}

// reply is a response's headers.
type reply map[string]string

func (r reply) ContentType() string              { return r["content-type"] }
func (r reply) Append(name string, value []byte) { r[name] = string(value) }

// respond starts the response to an admitted request.
func (r *rig) respond(a *asking, contentType string) reply {
	headers := reply{"content-type": contentType}
	r.worker.Respond(a.id, headers, true)
	return headers
}

func (a *asking) responseHeaders() reply {
	headers := reply{}
	for _, h := range a.response.Headers {
		headers[h[0]] = h[1]
	}
	return headers
}

// use makes a request and lets time run until it is decided.
func (r *rig) use(text string) string { return r.await(r.ask(text)) }

func (r *rig) await(a *asking) string {
	for deadline := r.now.Add(5 * time.Second); a.outcome == waiting; r.run(time.Millisecond) {
		require.Less(r.t, r.now, deadline, "a request is never decided")
	}
	return a.outcome
}

// work does what the adapter does on each callback.
func (r *rig) work() {
	for id, verdict := r.worker.NextVerdict(r.now); verdict != nil; id, verdict = r.worker.NextVerdict(r.now) {
		if r.record(r.asked[id], verdict); r.onVerdict != nil {
			r.onVerdict(r.asked[id])
		}
	}
	for call := r.worker.NextCall(r.now); call != nil; call = r.worker.NextCall(r.now) {
		r.network = append(r.network, &flight{Call: call, rig: r})
	}
}

// run lets time pass with an instant network.
func (r *rig) run(d time.Duration) {
	for end := r.now.Add(d); r.now < end; r.skip(min(time.Millisecond, end.Sub(r.now))) {
		for r.work(); len(r.network) > 0; {
			f := r.network[0]
			if r.network = r.network[1:]; r.outage != reason.None {
				f.fail(r.outage)
			} else {
				f.deliver()
			}
		}
	}
}

// skip lets time pass with nothing happening.
func (r *rig) skip(d time.Duration) { r.now = r.now.Add(d) }

// take removes the oldest call to a path from the network, for the test to hold.
func (r *rig) take(path string) *flight {
	r.t.Helper()
	r.work()
	i := slices.IndexFunc(r.network, func(f *flight) bool { return f.Path == path })
	require.GreaterOrEqual(r.t, i, 0, "the worker has not called %s", path)
	f := r.network[i]
	r.network = slices.Delete(r.network, i, i+1)
	return f
}

// started returns a rig that holds a fresh lease, and a token that it has cached.
func started(tb testing.TB, settings ...string) (*rig, string) {
	tb.Helper()
	r := newRig(tb, settings...)
	cached := r.issue("alice")
	require.Equal(tb, "alice", r.use(cached))
	return r, cached
}

// withBloom is like started, with a Bloom filter that is up to date.
func withBloom(tb testing.TB, settings ...string) (*rig, string) {
	tb.Helper()
	r, cached := started(tb, settings...)
	r.edition = 1
	r.run(lease + 20*time.Millisecond)
	require.EqualValues(tb, 1, r.count(filter.BloomLoads))
	return r, cached
}

// floodOnce uses up the checks that a worker spends on Bloom misses.
func (r *rig) floodOnce() {
	for before := r.count(filter.BloomRefusals); r.count(filter.BloomRefusals) == before; {
		var last *asking
		for range 32 {
			last = r.ask(r.forge())
		}
		r.await(last)
	}
	r.run(20 * time.Millisecond)
	for range 32 {
		r.ask(r.forge())
	}
	r.run(21 * time.Millisecond)
}

func (r *rig) count(c filter.Counter) uint64 { return r.worker.Counters[c] }

func (r *rig) refusals() (n uint64) {
	for refusal := reason.None + 1; refusal < reason.Count; refusal++ {
		n += r.count(filter.Refusals(refusal))
	}
	return n
}

// flight is a call on its way.
type flight struct {
	*filter.Call
	rig    *rig
	answer []byte
}

// serve has the service answer now. The answer is then on its way back.
func (f *flight) serve() *flight {
	f.answer = f.rig.answer(f.Call)
	return f
}

func (f *flight) with(answer interface{ MarshalVT() ([]byte, error) }) *flight {
	f.answer = must(answer.MarshalVT())
	return f
}

func (f *flight) deliver() {
	if f.answer == nil {
		f.serve()
	}
	require.NoError(f.rig.t, f.rig.worker.Answered(f.Call, bytes.NewReader(f.answer), f.rig.now))
	f.rig.work()
}

func (f *flight) fail(cause reason.Reason) {
	f.rig.worker.Failed(f.Call, cause, f.rig.now)
	f.rig.work()
}

func results(all ...*wire.CheckResult) *wire.CheckResponse { return &wire.CheckResponse{Results: all} }
