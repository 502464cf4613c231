package e2e

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/shared/wire"
)

// Endings nest in the VM, and a few hundred in one callback would overflow its stack. Over
// HTTP/2 one worker has the whole crowd, and over HTTP/1.1 each has half.
func (s *streamSite) testCrowds(t *testing.T) {
	neighbours := s.openAll(t, flowRequest{token: s.login("neighbour")})
	for _, kind := range []streamKind{webSocketKinds[0], webSocketKinds[1], eventKinds[1], grpcKinds[0]} {
		t.Run(kind.name, func(t *testing.T) {
			all, revoke := s.openCrowd(t, s.clients, kind, 1000)
			before := s.count("streams_ended")
			all.requireCutBy(t, revoke)
			assert.EqualValues(t, len(all), s.count("streams_ended")-before)
			s.expect("200 after", s.login("after"))
		})
	}
	neighbours.requireFlowing(t) // which a dead VM would have taken with it
}

// openCrowd opens that many streams from each client, with more tokens than one recheck holds.
func (s *streamSite) openCrowd(t *testing.T, clients []*streamClient, kind streamKind, size int) (all flows, revoke func()) {
	t.Helper()
	app := rand.Text()
	_, err := s.admin().CreateClient(t.Context(), publicApp(app))
	require.NoError(t, err)
	tokens := make([]string, wire.MaxBatch+50)
	for i := range tokens {
		tokens[i] = s.issue(&admin.IssueRequest{Subject: rand.Text(), ClientID: app}).AccessToken
	}
	for i := range size {
		for _, c := range clients {
			all = append(all, s.open(t, c, kind, flowRequest{token: tokens[i%len(tokens)], beat: cutWithin * 3 / 4}))
		}
		if i%50 == 49 { // a stampede would test the listen queue instead
			for _, f := range all[len(all)-50*len(clients):] {
				for f.down.last.Load().IsZero() && !f.down.isOver() {
					time.Sleep(time.Millisecond)
				}
			}
		}
	}
	return all, func() { s.revoke(admin.RevokeRequest{ClientID: app}) }
}
