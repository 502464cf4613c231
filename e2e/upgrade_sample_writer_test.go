//go:build upgrade

package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/shared/wire"
)

var sampleDir = flag.String("sample", "", "a folder in which to keep the previous release's sample")

func TestUpgradeOpensAFreshSample(t *testing.T) {
	oldBinary, _ := previousRelease(t)
	w := &sampleWriter{newSampleSite(t), sample{Written: time.Now().UTC(), Standings: map[string]sampleStanding{}, Refresh: map[string]string{}}}
	w.start(oldBinary)
	require.Eventually(t, func() bool { return w.callAsFilter(wire.SnapshotPath, nil) != nil }, eventually, poll)
	// With no sweep to bury them, the cutoffs alone keep some sessions dead.
	require.NoError(t, w.redisClient().ACLSetUser(t.Context(), "default", "-scan").Err())

	w.Cursor, _ = w.changesSince(nil)
	w.addDead()
	w.addLive()
	w.addOutside()
	w.draw()
	w.JWKS = w.jwks()
	_, w.Changes = w.changesSince(w.Cursor)
	require.NotEmpty(t, w.Changes)
	for name, standing := range w.Standings {
		assert.Equal(t, standing.Said, w.said(standing.Token), name)
	}
	time.Sleep(sessions.RefreshGrace + time.Second)
	w.replicas[0].Stop()

	dir := cmp.Or(*sampleDir, t.TempDir())
	callers, err := json.MarshalIndent(w.sample, "", "  ")
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(dir, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, sampleCallers), append(callers, '\n'), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, sampleData), []byte(w.dump()), 0o644))
	checkSample(t, dir)
}

type sampleWriter struct {
	*sampleSite
	sample
}

// add starts a session for the first word of name.
func (w *sampleWriter) add(name, said string, claims admin.Claims, terms admin.Terms) admin.Issued {
	claims.Subject, terms.AccessTTL = strings.Fields(name)[0], cmp.Or(terms.AccessTTL, sampleLife.String())
	issued := w.issue(&admin.IssueRequest{Claims: claims, Terms: terms})
	if said != "" {
		w.Standings[name] = sampleStanding{Token: issued.AccessToken, Said: said}
	}
	return issued
}

func (w *sampleWriter) addDead() {
	var claims admin.Claims
	var terms admin.Terms
	w.add("early", "revoked", claims, terms)
	w.revoke(admin.RevokeRequest{All: true})
	w.add("user of a revoked client", "revoked", admin.Claims{ClientID: "gone"}, terms)
	w.revoke(admin.RevokeRequest{ClientID: "gone"})
	w.revoke(admin.RevokeRequest{Token: w.add("revoked", "revoked", claims, terms).AccessToken})
	w.add("blocked", "revoked", claims, terms)
	w.revoke(admin.RevokeRequest{Subject: "blocked", BlockFor: sampleLife.String()})
	w.add("kicker kicked", "kicked", claims, terms)
	w.add("kicker", "kicker", claims, admin.Terms{MaxSessions: 1})

	w.add("crowd inline", "crowd", claims, terms)
	for range sampleCrowd - 3 {
		w.add("crowd", "", claims, terms)
	}
	w.add("crowd spilled", "crowd", claims, terms)
	w.revoke(admin.RevokeRequest{Token: w.add("crowd spilled and revoked", "revoked", claims, terms).AccessToken})
}

func (w *sampleWriter) addLive() {
	claims, life := admin.Claims{Roles: []string{"admin"}, Scope: "read write", Device: "phone", Plan: "pro"}, sampleLife.String()
	w.add("user of that client since", "user", admin.Claims{ClientID: "gone"}, admin.Terms{})
	w.add("script with a named key", "script", admin.Claims{Name: "deploy"}, admin.Terms{})
	w.add("browser", "browser", admin.Claims{}, admin.Terms{Format: "cookie", IdleTimeout: life})
	w.add("changed", "changed viewer read write", claims, admin.Terms{})
	w.callAdmin(w.t, http.MethodPatch, "/v1/sessions?subject=changed", `{"roles": ["viewer"]}`, nil)

	w.Refresh["opaque"] = w.add("opaque", "opaque admin read write", claims, admin.Terms{RefreshTTL: life}).RefreshToken
	for _, algorithm := range []string{"ES256", "RS256"} { // a JWT lasts a day at most, so only its refresh token is kept
		w.Refresh[algorithm] = w.add(algorithm, "", claims, admin.Terms{Format: "jwt", Algorithm: algorithm, AccessTTL: "1h", RefreshTTL: life}).RefreshToken
	}
	w.Spent = w.add("refreshed away", "refreshed admin read write", claims, admin.Terms{RefreshTTL: life}).RefreshToken
	next := w.refreshAs(w.t, "", w.Spent+"&scope=read")
	w.Refresh["refreshed"] = next.RefreshToken
	w.Standings["refreshed to a narrower scope"] = sampleStanding{Token: next.AccessToken, Said: "refreshed admin read"}

	client, err := w.admin().CreateClient(w.t.Context(), admin.ClientSettings{ClientID: "service", Scope: "read", GrantTypes: []string{"client_credentials"}})
	require.NoError(w.t, err)
	w.ClientSecret = client.ClientSecret
}

func (w *sampleWriter) addOutside() {
	add := func(name, said string) string {
		claims := providerClaims{"sub": name, "sid": name, "jti": name, "iat": nil} // with no iat, it is old whenever the sample is opened
		text := w.corp.Opaque(claims)
		require.NoError(w.t, w.admin().Register(w.t.Context(), "corp", text))
		w.Standings["outside "+name] = sampleStanding{text, claims, said}
		return text
	}
	add("registered", "registered read")
	w.revoke(admin.RevokeRequest{Issuer: "corp", Token: add("by-token", "revoked")})
	for name, request := range map[string]admin.RevokeRequest{"by-jti": {JTI: "by-jti"}, "by-sid": {SID: "by-sid"}, "by-subject": {Subject: "by-subject"}} {
		add(name, "revoked")
		request.Issuer = "corp"
		w.revoke(request)
	}
}

// dump returns a command to a line, with tabs between its words and Go's escapes within them.
// It leaves out what a replica makes afresh, and gives any key that lapses a day to live.
func (w *sampleWriter) dump() string {
	var text strings.Builder
	ctx, client, kinds := w.t.Context(), w.redisClient(), map[string]bool{}
	for _, key := range slices.Sorted(slices.Values(client.Keys(ctx, "*").Val())) {
		kind := strings.Split(key, ":")[3]
		if slices.Contains([]string{"bloom", "lease", "jwks", "lookup"}, kind) {
			continue
		}
		kinds[kind] = true
		write := func(command string, args ...any) {
			text.WriteString(command + "\t" + key)
			for _, arg := range args {
				quoted := strconv.QuoteToASCII(fmt.Sprint(arg))
				text.WriteString("\t" + quoted[1:len(quoted)-1])
			}
			text.WriteString("\n")
		}
		switch client.Type(ctx, key).Val() {
		case "hash":
			fields := client.HGetAll(ctx, key).Val()
			for _, field := range slices.Sorted(maps.Keys(fields)) {
				write("HSET", field, fields[field])
			}
		case "zset":
			for _, member := range client.ZRangeWithScores(ctx, key, 0, -1).Val() {
				write("ZADD", strconv.FormatFloat(member.Score, 'f', -1, 64), member.Member)
			}
		case "list":
			for _, item := range client.LRange(ctx, key, 0, -1).Val() {
				write("RPUSH", item)
			}
		case "stream":
			for _, entry := range client.XRange(ctx, key, "-", "+").Val() {
				write("XADD", entry.ID, "e", entry.Values["e"])
			}
		case "string":
			write("SET", client.Get(ctx, key).Val())
		}
		if client.TTL(ctx, key).Val() > 0 {
			write("EXPIRE", 24*3600)
		}
	}
	assert.Subset(w.t, slices.Collect(maps.Keys(kinds)), strings.Fields("access addresses births bucket config counters deny index log registration session spent standing subject window"))
	return text.String()
}
