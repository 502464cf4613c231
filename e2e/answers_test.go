package e2e

import (
	"bytes"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	protobuf "github.com/aperturerobotics/protobuf-go-lite"
	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/shared/wire"
)

// emptyFields is a protobuf field of that number, with no content, over and over.
func emptyFields(number byte, count int) []byte { return bytes.Repeat([]byte{number<<3 | 2, 0}, count) }

// asField makes content the first field of a message.
func asField(content []byte) []byte {
	return append(protobuf.AppendVarint([]byte{1<<3 | 2}, uint64(len(content))), content...)
}

// A crashed VM shows in Envoy's log, which the fleet reads at its end.
func TestTheFilterSurvivesGarbageAndOversizedAnswers(t *testing.T) {
	f := newFleet(t, fleetOptions{filter: `,"limits":[{"name":"all","per":"subject","rate":"1000/1s"}]`})
	f.awaitBloom(4)
	peakMebibytes := func(p *proxy) int { return int(memoryOf(t, p.Process).VmHWM >> 20) }
	before := [2]int{peakMebibytes(f.proxies[0]), peakMebibytes(f.proxies[1])}

	for _, answer := range []struct {
		name, path string
		body       []byte
	}{
		{"garbage for a sync", wire.SyncPath, bytes.Repeat([]byte{0xff}, 1<<20)},
		{"two million events", wire.SyncPath, append(asField([]byte{1}), emptyFields(3, 2_000_000)...)},
		{"a huge cursor", wire.SyncPath, asField(make([]byte, 1<<20))},
		{"four million results", wire.CheckPath, emptyFields(1, 4_000_000)},
		{"four million roles", wire.CheckPath, asField(asField(asField(emptyFields(4, 4_000_000))))},
		{"nested groups", wire.CheckPath, bytes.Repeat([]byte{9<<3 | 3}, 4<<20)},
		{"fifteen million draws", wire.DrawPath, emptyFields(1, 15_000_000)},
		{"more than Envoy buffers", wire.CheckPath, make([]byte, 33<<20)},
	} {
		t.Run(answer.name, func(t *testing.T) {
			subject := strings.ReplaceAll(answer.name, " ", "-") // so that it has no allowance yet
			bearer := f.login(subject)
			if answer.path == wire.SyncPath {
				f.await("200 "+subject, bearer)
			}
			for _, p := range f.proxies { // one worker at a time, as a slow answer would only time out
				var sent atomic.Int64
				p.relay.inject(func(w http.ResponseWriter, r *http.Request, replica http.Handler) {
					switch {
					case r.URL.Path != answer.path:
						replica.ServeHTTP(w, r)
					case sent.Add(1) > 4:
						cut(w, r, nil) // or Envoy's own buffers would be all that is measured
					default:
						w.Header().Set("Content-Type", wire.ContentType)
						_, _ = w.Write(answer.body)
					}
				})
				time.Sleep(leaseOver)
				assert.Equal(t, "503 control_unreachable", p.lanes[0].use(bearer))
				assert.Positive(t, sent.Load())
				p.relay.heal()
			}
			f.await("200 "+subject, bearer)
		})
	}
	for i, p := range f.proxies {
		growth := peakMebibytes(p) - before[i]
		t.Logf("%s grew by %d MiB", p.program, growth)
		assert.Less(t, growth, 160, "MiB")
	}
}
