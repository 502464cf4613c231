package console_test

import "testing"

func TestViews(t *testing.T) {
	d := deploy(t)
	t.Run("one session is ended", d.endOneSession)
	t.Run("all sessions are paged and ended", d.endAllSessions)
	t.Run("a slow answer stays with its question", d.slowAnswers)
	t.Run("a token is explained and revoked", d.inspectTokens)
	t.Run("a client's sessions are ended", d.endClientsSessions)
	t.Run("users' text stays text", d.hostileText)
	t.Run("clients are paged", d.manyClients)
	if *screenshots != "" {
		t.Run("a minute of traffic is pictured", d.picture)
	}
}
