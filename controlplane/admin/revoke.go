package admin

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/claim"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/shared/token"
)

// RevokeRequest is the body of POST /v1/revocations. It names one target.
type RevokeRequest struct {
	Token     string `json:"token,omitempty"`
	SessionID string `json:"session_id,omitempty"`
	Subject   string `json:"subject,omitempty"`
	ClientID  string `json:"client_id,omitempty"` // a target, or with a subject a part of one
	All       bool   `json:"all,omitzero"`

	// Issuer names an outside issuer, whose tokens are then the target. JTI and SID need one.
	Issuer string `json:"issuer,omitempty"`
	JTI    string `json:"jti,omitempty"`
	SID    string `json:"sid,omitempty"`

	// With a subject.
	Device          string `json:"device,omitempty"`
	ExceptSessionID string `json:"except_session_id,omitempty"`
	BlockFor        string `json:"block_for,omitempty"`

	Wait   *bool  `json:"wait,omitzero"` // true unless given
	Reason string `json:"reason,omitempty"`
}

// Revocation is its answer.
type Revocation struct {
	Revoked     *int      `json:"revoked,omitzero"` // where known
	EffectiveAt time.Time `json:"effective_at"`
}

const maxReasonLength = 512

func vetReason(reason string) error {
	if utf8.RuneCountInString(reason) > maxReasonLength {
		return httpapi.BadField("reason", fmt.Sprintf("is over the limit of %d characters", maxReasonLength))
	}
	return nil
}

func (a *API) revoke(ctx context.Context, c *echo.Context) error {
	var request RevokeRequest
	given, err := decodeMembers(c, &request)
	if err := cmp.Or(err, vetReason(request.Reason), vetBlanks(given)); err != nil {
		return err
	}
	revoke, err := a.targetOf(c, &request)
	if err != nil {
		return err
	}

	revocation, err := revoke(ctx)
	if err == nil && (request.Wait == nil || *request.Wait) {
		err = revocation.Wait(ctx)
	}
	if err != nil {
		return problem(err)
	}
	return httpapi.WriteJSON(c, http.StatusOK, Revocation{revocation.Count, revocation.EffectiveAt.UTC()})
}

// vetBlanks refuses a field whose variable was unset, as leaving it out would widen
// the revocation: from a device to all a user's devices, or from a user to a whole client.
func vetBlanks(given map[string]any) error {
	for _, field := range []string{"device", "client_id", "except_session_id", "block_for", "jti", "sid"} {
		if text, ok := given[field].(string); ok && strings.TrimSpace(text) == "" || isNull(given, field) && given["subject"] != nil {
			return httpapi.BadField(field, "is blank: give it a value, or leave it out")
		}
	}
	// Without its issuer, a subject or "all" would end tokengate's own sessions.
	if isNull(given, "issuer") && given["token"] == nil || given["issuer"] == "" {
		return httpapi.BadField("issuer", "is blank: give it a value, or leave it out")
	}
	if (isNull(given, "subject") || given["subject"] == "") && given["client_id"] != nil {
		return httpapi.BadField("subject", "is blank: leave it out to revoke the whole client")
	}
	return nil
}

type target func(context.Context) (sessions.Revocation, error)

// targetOf refuses what cannot name a session. Answering "0 revoked" would let a bad
// paste pass for success while the real token lives on.
func (a *API) targetOf(c *echo.Context, r *RevokeRequest) (target, error) {
	targets := 0
	for _, named := range []bool{r.Token != "", r.SessionID != "", r.Subject != "" || r.ClientID != "", r.All, r.JTI != "", r.SID != ""} {
		if named {
			targets++
		}
	}
	switch {
	case targets != 1:
		return nil, httpapi.NewProblem(http.StatusBadRequest, `exactly one of "token", "session_id", "subject", "client_id", "jti", "sid" and "all": true is required`)
	case IsOutside(r.Issuer):
		return a.outsideTarget(c, r)
	case r.JTI+r.SID != "":
		return nil, httpapi.BadField("issuer", `must name an outside issuer with "jti" and "sid"`)
	case claim.HasControl(r.ClientID):
		return nil, httpapi.BadField("client_id", noControls)
	case r.Subject != "":
		return a.subjectTarget(c, r)
	case r.Device+r.ExceptSessionID+r.BlockFor != "":
		return nil, httpapi.BadField("subject", `is required with "device", "except_session_id" and "block_for"`)

	case r.Token != "":
		text := strings.TrimSpace(r.Token)
		if a.takesForOutside(text, r.Issuer) {
			if wrapsToken(text) {
				return nil, httpapi.BadField("token", `has other text around a token: give the token alone, or name its "issuer"`)
			}
			return a.outsideToken(r), nil
		}
		t, err := token.Parse(text)
		if err != nil {
			return nil, httpapi.BadField("token", "is "+err.Error())
		}
		return func(ctx context.Context) (sessions.Revocation, error) {
			return a.Sessions.RevokeToken(ctx, t, text, r.Reason)
		}, nil
	case r.SessionID != "":
		id, err := readSessionID("session_id", r.SessionID)
		return func(ctx context.Context) (sessions.Revocation, error) {
			return a.Sessions.RevokeSession(ctx, id, r.Reason)
		}, err

	case !a.AdminKeys.Admit(c.Request()):
		return nil, needsAdminKey("revoking a client or everything")
	case r.All:
		return func(ctx context.Context) (sessions.Revocation, error) { return a.Sessions.RevokeAll(ctx, r.Reason) }, nil
	}
	return func(ctx context.Context) (sessions.Revocation, error) {
		return a.Sessions.RevokeClient(ctx, r.ClientID, r.Reason)
	}, nil
}

func (a *API) subjectTarget(c *echo.Context, r *RevokeRequest) (target, error) {
	var block time.Duration
	if err := cmp.Or(a.vetTarget(c, r.Subject), readDuration("block_for", r.BlockFor, time.Millisecond, &block)); err != nil {
		return nil, err
	}
	if claim.HasControl(r.Device) {
		return nil, httpapi.BadField("device", noControls)
	}
	selection := sessions.Selection{Subject: r.Subject, Device: r.Device, ClientID: r.ClientID}
	if r.ExceptSessionID != "" {
		id, err := readSessionID("except_session_id", r.ExceptSessionID)
		if err != nil {
			return nil, err
		}
		if id.Subject != token.TagOf(r.Subject) {
			return nil, httpapi.BadField("except_session_id", "is not a session of this subject")
		}
		selection.Except = &id
	}
	return func(ctx context.Context) (sessions.Revocation, error) {
		return a.Sessions.RevokeSubject(ctx, selection, block, r.Reason)
	}, nil
}

func readSessionID(field, text string) (token.SessionID, error) {
	id, err := token.ParseSessionID(strings.TrimSpace(text))
	if err != nil {
		return id, httpapi.BadField(field, "is "+err.Error())
	}
	return id, nil
}

func (a *API) unblock(ctx context.Context, c *echo.Context) error {
	query, err := readQuery(c, "subject")
	if err := cmp.Or(err, vetSubject(query.Get("subject"))); err != nil {
		return err
	}
	if err := a.Sessions.Unblock(ctx, query.Get("subject")); err != nil {
		return problem(err)
	}
	return c.NoContent(http.StatusNoContent)
}
