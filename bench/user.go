package main

import (
	"crypto/rand"
	"encoding/base64"
	"strconv"
	"sync/atomic"
	"time"
)

// What every login carries, whichever set-up stores it.
const (
	clientID  = "web-portal"
	scope     = "orders:read orders:write profile"
	accessTTL = time.Hour // longer than any run
)

var roles = []string{"customer", "editor"}

// A user has an 8-digit subject and a 12-character name.
type user struct{ subject, name string }

var usersMade atomic.Int64

// newUser returns a user who has never logged in, so each has one session.
func newUser() user {
	subject := strconv.FormatInt(10_000_000+usersMade.Add(1), 10)
	return user{subject: subject, name: "user" + subject}
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

func randomText(bytes int) string { return base64.RawURLEncoding.EncodeToString(randomBytes(bytes)) }

// opaqueToken returns a token such as most servers issue.
func opaqueToken() string { return randomText(32) }
