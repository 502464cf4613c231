package main

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const refreshTTL = 7 * 24 * time.Hour

// plainLogin stores a login the usual way: the access token's record as JSON, the
// refresh token's as a Hash, and a Set by which to find a user's tokens.
func plainLogin(ctx context.Context, pipe redis.Pipeliner) error {
	u, now, session := newUser(), time.Now(), randomText(16)
	access, refresh := randomText(16), randomText(16)
	record, err := json.Marshal(map[string]any{
		"user_id":     u.subject,
		"username":    u.name,
		"roles":       roles,
		"expires_at":  now.Add(accessTTL).Unix(),
		"fingerprint": hex.EncodeToString(randomBytes(16)),
		"client_id":   clientID,
		"scopes":      strings.Fields(scope),
		"session_id":  session,
	})
	if err != nil {
		return err
	}
	pipe.Set(ctx, namespace+"access:"+access, record, accessTTL)

	refreshKey := namespace + "refresh:" + refresh
	pipe.HSet(ctx, refreshKey,
		"user_id", u.subject,
		"client_id", clientID,
		"session_id", session,
		"access_token", access,
		"expires_at", now.Add(refreshTTL).Unix())
	pipe.Expire(ctx, refreshKey, refreshTTL)

	userKey := namespace + "user:" + u.subject
	pipe.SAdd(ctx, userKey, access)
	pipe.Expire(ctx, userKey, refreshTTL)
	return nil
}
