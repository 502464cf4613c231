package admin

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
)

// IssueRequest is the body of POST /v1/sessions.
type IssueRequest struct {
	Claims
	Terms
	CookieName   string `json:"cookie_name,omitempty"`
	CookieDomain string `json:"cookie_domain,omitempty"`
}

// Issued is its answer.
type Issued struct {
	SessionID    string `json:"session_id"`
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int64  `json:"expires_in"` // seconds, rounded down
	RefreshToken string `json:"refresh_token,omitempty"`
	SetCookie    string `json:"set_cookie,omitempty"`
}

func (a *API) issue(ctx context.Context, c *echo.Context) error {
	var request IssueRequest
	if err := decode(c, &request); err != nil {
		return err
	}
	claims, claimsErr := request.Claims.read()
	terms, termsErr := request.Terms.read()
	cookie, cookieErr := request.cookie()
	if err := cmp.Or(claimsErr, termsErr, cookieErr); err != nil {
		return err
	}
	if claims.ClientId == sessions.NoClient && terms.RefreshMs > 0 {
		return reservedClientID() // nobody could authenticate as it, to refresh
	}

	tokens, err := a.Sessions.Issue(ctx, claims, terms)
	if err != nil {
		return problem(err)
	}
	issued := &Issued{SessionID: tokens.Session.String(), AccessToken: tokens.Access, TokenType: "Bearer", ExpiresIn: tokens.ExpiresIn, RefreshToken: tokens.Refresh}
	if cookie != nil {
		cookie.Value, cookie.MaxAge = tokens.Access, int(tokens.ExpiresIn)
		issued.SetCookie = cookie.String()
	}
	return httpapi.WriteJSON(c, http.StatusCreated, issued)
}

// cookie returns the cookie but for its value and age, or nil if none is wanted.
func (r *IssueRequest) cookie() (*http.Cookie, error) {
	if r.Format != "cookie" {
		if r.CookieName != "" || r.CookieDomain != "" {
			return nil, httpapi.BadField("format", `must be "cookie" for "cookie_name" and "cookie_domain"`)
		}
		return nil, nil
	}
	cookie := &http.Cookie{Name: cmp.Or(r.CookieName, "sid"), Path: "/", Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if cookie.Valid() != nil {
		return nil, httpapi.BadField("cookie_name", "must be a cookie's name, such as sid or __Host-sid")
	}
	// Browsers drop a __Host- cookie that has a domain.
	if cookie.Domain = r.CookieDomain; cookie.Valid() != nil || cookie.Domain != "" && strings.HasPrefix(strings.ToLower(cookie.Name), "__host-") {
		return nil, httpapi.BadField("cookie_domain", "must be a domain name, and is not for a __Host- cookie")
	}
	return cookie, nil
}
