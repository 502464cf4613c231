package provider

import (
	"encoding/json/jsontext"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tokengate/tokengate/shared/reason"
)

const (
	// A provider whose clock is a little ahead would otherwise have its newest tokens refused.
	defaultStartLeeway = 30 * time.Second
	// Later times are read as this one, so that no arithmetic overflows.
	lastSecond = 253402300799 // of the year 9999
)

// leeways returns how early a token may start and how late it may end.
func (p *Provider) leeways() (start, end time.Duration) {
	if leeway := p.config.Leeway; leeway != nil {
		return *leeway, *leeway
	}
	return defaultStartLeeway, 0
}

// Skew returns the larger leeway.
func (p *Provider) Skew() time.Duration {
	start, end := p.leeways()
	return max(start, end)
}

// Timely returns how long a token may still be admitted, leeway included, or a Refusal.
func (p *Provider) Timely(c *Claims, now time.Time) (remaining time.Duration, err error) {
	start, end := p.leeways()
	born := c.IssuedAt
	if born.IsZero() {
		born = now
	}
	remaining = c.Expires.Add(end).Sub(now)
	switch latestStart := now.Add(start); {
	case c.Expires.IsZero():
		return 0, invalid("the token has no exp, so no revocation could be sure to outlast it")
	case remaining <= 0:
		return 0, &Refusal{reason.Expired, "the token is past its exp"}
	case c.Expires.Sub(born) > p.config.MaxTokenTTL:
		return 0, invalid("the token lives longer than the issuer's max_token_ttl")
	case c.NotBefore.After(latestStart), c.IssuedAt.After(latestStart):
		return 0, &Refusal{reason.Premature, "the token's nbf or iat is ahead: compare the clocks, or raise leeway"}
	}
	return remaining, nil
}

// asTime reads seconds since 1970 from a number or a numeric string. Only an absent
// value gives the zero time.
func asTime(value jsontext.Value) (time.Time, bool) {
	if value == nil {
		return time.Time{}, true
	}
	text, _ := asName(value)
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.Trim(text, "0123456789.eE+-") != "" { // ParseFloat also takes "Inf" and hexadecimal
		return time.Time{}, false
	}
	whole, fraction := math.Modf(min(max(seconds, 0), lastSecond))
	return time.Unix(int64(whole), int64(fraction*1e9)).Truncate(time.Millisecond), true
}

func (c *Claims) readTimes(o object) error {
	var okExp, okNbf, okIat bool
	c.Expires, okExp = asTime(o.get("exp"))
	c.NotBefore, okNbf = asTime(o.get("nbf"))
	c.IssuedAt, okIat = asTime(o.get("iat"))
	if !okExp || !okNbf || !okIat {
		return invalid("exp, nbf or iat is not a number of seconds")
	}
	if c.IssuedAt.Unix() == 0 { // how some encoders write "not set"
		c.IssuedAt = time.Time{}
	}
	return nil
}
