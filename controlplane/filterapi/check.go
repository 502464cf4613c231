package filterapi

import (
	"context"
	"fmt"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

// maxCheckBody allows a full batch of 8 KB tokens with what is pending for each, and the issuers' names.
const maxCheckBody = wire.MaxBatch*(token.MaxLength+64) + wire.MaxIssuers*256

func (a *API) check(c *echo.Context) error   { return a.judge(c, false) }
func (a *API) recheck(c *echo.Context) error { return a.judge(c, true) }

func (a *API) judge(c *echo.Context, forStreams bool) error {
	request, err := readCheck(c)
	if err != nil {
		return err
	}
	judge := a.judgeOwn
	if len(request.Issuers) > 0 {
		judge = a.judgeOutside
	}
	ctx, cancel := httpapi.Within(c, storeTimeout)
	defer cancel()
	results, err := judge(ctx, request, forStreams)
	if err != nil {
		return httpapi.StoreDown(err)
	}
	for _, result := range results {
		if result.Live != nil && request.Phantom && !forStreams {
			if err := a.Sessions.AddPhantom(result.Live); err != nil {
				return err
			}
		}
	}
	a.Count(results)
	return write(c, &wire.CheckResponse{Results: results})
}

func readCheck(c *echo.Context) (*wire.CheckRequest, error) {
	request := new(wire.CheckRequest)
	switch err := read(c, maxCheckBody, request); {
	case err != nil:
		return nil, err
	case len(request.Tokens) > wire.MaxBatch:
		return nil, tooMany("tokens")
	case len(request.Issuers) > wire.MaxIssuers:
		return nil, httpapi.BadField("issuers", fmt.Sprintf("has more than %d items", wire.MaxIssuers))
	case len(request.Pending) > 0 && len(request.Pending) != len(request.Tokens):
		return nil, httpapi.BadField("pending", "must be empty, or have an item for each token")
	}
	return request, nil
}

func (a *API) judgeOwn(ctx context.Context, request *wire.CheckRequest, forStreams bool) ([]*wire.CheckResult, error) {
	judge := a.Sessions.Check
	if forStreams {
		judge = a.Sessions.Recheck
	}
	verdicts, err := judge(ctx, request.Tokens)
	if err != nil {
		return nil, err
	}
	results := make([]*wire.CheckResult, len(verdicts))
	for i := range verdicts {
		results[i] = a.ownResult(&verdicts[i])
	}
	return results, nil
}

func (a *API) ownResult(verdict *sessions.Verdict) *wire.CheckResult {
	if refusal := verdict.Refusal; refusal != reason.None {
		// An own token is stored before anyone sees it, and none comes back from the dead.
		return &wire.CheckResult{Refusal: &wire.Refusal{Reason: refusal.String(), Final: !refusal.IsOutage()}}
	}
	session, claims := verdict.Session, verdict.Session.Claims
	return &wire.CheckResult{Live: &wire.Live{
		Identity: &wire.Identity{
			Subject:    claims.Subject,
			SessionId:  session.ID.String(),
			Scope:      verdict.Scope,
			Roles:      claims.Roles,
			ClientId:   claims.ClientId,
			Audience:   a.Sessions.Audience(claims),
			Plan:       claims.Plan,
			Username:   claims.Username,
			Device:     claims.Device,
			Name:       claims.Name,
			Extensions: claims.Extensions,
		},
		RemainingMs:  verdict.Remaining().Milliseconds(),
		RecheckMs:    verdict.Recheck().Milliseconds(),
		Dependencies: session.Dependencies(),
	}}
}
