package provider

import (
	"cmp"
	"encoding/json/jsontext"
	"slices"
	"strconv"
	"time"
)

const sessionRevokedEvent = "https://schemas.openid.net/secevent/caep/event-type/session-revoked"

// VerifyEvent checks a security event token (RFC 8417) for a CAEP session-revoked event.
// A valid token with other events gives no Notice and no error. Replays are the caller's
// to catch. The error is ErrUnknownKey or a Refusal.
func (p *Provider) VerifyEvent(jwt *JWT, keys *Keys, now time.Time) (*Notice, error) {
	notice, events, err := p.openNotice(jwt, keys, p.config.EventsAudience, maxEventAge, now)
	switch {
	case err != nil:
		return nil, err
	case jwt.mediaType() != "secevent+jwt":
		return nil, invalid("the typ of a security event token must be secevent+jwt")
	case events[sessionRevokedEvent] == nil:
		return nil, nil
	}
	event, ok := parseObject(events[sessionRevokedEvent])
	if !ok {
		return nil, invalid("the session-revoked event is not an object")
	}
	if at := eventTime(event); at.Unix() > 0 && at.Before(notice.At) {
		notice.At = at
	}
	subject := jwt.claims.get("sub_id")
	if subject == nil {
		subject = event.get("subject")
	}
	if !p.readEventSubject(subject, notice) {
		return nil, invalid("the event's subject is not understood, so nothing is revoked: " +
			"send this issuer's iss_sub or jwt_id, an opaque session id, or a complex subject with a session or only a user")
	}
	return notice, nil
}

// eventTime also takes milliseconds, which the examples in CAEP's drafts have.
func eventTime(event object) time.Time {
	stamp := event.get("event_timestamp")
	if milliseconds, err := strconv.ParseInt(string(stamp), 10, 64); err == nil && milliseconds > lastSecond {
		return time.UnixMilli(milliseconds)
	}
	at, _ := asTime(stamp)
	return at
}

// readEventSubject reads a subject identifier (RFC 9493 and the Shared Signals Framework).
func (p *Provider) readEventSubject(value jsontext.Value, notice *Notice) bool {
	subject, _ := parseObject(value)
	switch formatOf(subject) {
	case "complex", "": // drafts gave complex subjects no format
		return p.readComplexSubject(subject, notice)
	case "opaque":
		notice.SessionID = label(subject.get("id"))
	case "jwt_id", "jwt-id":
		notice.TokenID = p.ownMember(subject, "jti")
	default:
		notice.Subject = p.userOf(subject)
	}
	return cmp.Or(notice.SessionID, notice.TokenID, notice.Subject) != ""
}

// readComplexSubject reads members that each narrow the subject. Beside a session the
// others add nothing. Beside a user, ignoring one would revoke more than was meant.
func (p *Provider) readComplexSubject(subject object, notice *Notice) bool {
	user, _ := parseObject(subject["user"])
	notice.Subject = p.userOf(user)
	if subject.has("session") {
		if session, _ := parseObject(subject["session"]); formatOf(session) == "opaque" {
			notice.SessionID = label(session.get("id"))
		}
		return notice.SessionID != ""
	}
	for member := range subject {
		if !slices.Contains([]string{"format", "user", "tenant"}, member) { // an issuer is one tenant
			return false
		}
	}
	return notice.Subject != ""
}

// userOf returns the subject that the user's tokens have, or "" if the identifier does not tell.
func (p *Provider) userOf(user object) string {
	switch format, claim := formatOf(user), cmp.Or(p.config.Claims.Subject, "sub"); {
	case format == "iss_sub" && claim == "sub":
		return p.ownMember(user, "sub")
	case format == "opaque" && claim == "sub":
		return label(user.get("id"))
	case format == "email" && claim == "email":
		return label(user.get("email"))
	default:
		return ""
	}
}

// ownMember returns "" if the identifier is another issuer's.
func (p *Provider) ownMember(subject object, name string) string {
	if !slices.Contains(p.config.Issuers, subject.text("iss")) {
		return ""
	}
	return label(subject.get(name))
}

func formatOf(subject object) string {
	return cmp.Or(subject.text("format"), subject.text("subject_type")) // its name in drafts
}
