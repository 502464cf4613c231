package doctor

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tokengate/tokengate/shared/reason"
)

const gatewayTimeout = 10 * time.Second

var (
	gatewayUnreachable = kind{"gateway_unreachable", Error, "Start the proxy, or correct --gateway. A private authority needs --ca-file."}
	gatewayOpen        = kind{"gateway_unprotected", Error, "Name a route that needs a token, and use the final URL. If this is one, put the filter on its listener, and out of shadow mode."}
	gatewayRefuses     = kind{code: "gateway_refuses", severity: Error}
	gatewayUpstream    = kind{"gateway_upstream", Warning, "Check the route and its upstream, or name a path that answers a GET."}
	gatewayStale       = kind{"gateway_admits_revoked", Error, "Set the filter's outage_grace to 0, and let no cache in front of the proxy answer requests that have a token."}
	gatewayNoSession   = kind{"gateway_no_session", Error, "Start the service, and check --url and TOKENGATE_ADMIN_KEY."}
)

// causes says why a proxy would refuse a new token, and what to do about it.
var causes = map[reason.Reason]string{
	reason.Missing:            "Something before the filter drops the Authorization header, or the route has a token_header. Name another route.",
	reason.Malformed:          `The route takes no token of tokengate's own. Add "local" to its issuers, or name another route.`,
	reason.Issuer:             `The route takes no token of tokengate's own. Add "local" to its issuers, or name another route.`,
	reason.Unknown:            "The filter's cluster leads to a service with another Redis or --namespace. Point it at this one's --filter-listen.",
	reason.Expired:            "The proxy's clock is ahead of the service's. Set both by NTP.",
	reason.Scope:              "The route needs a scope. Give it with --scope.",
	reason.Role:               "The route needs a role. Give it with --roles.",
	reason.Audience:           "The route needs an audience. Give it with --audience.",
	reason.AmbiguousRoute:     "Servers disagree on what this path means. Spell it plainly in --gateway.",
	reason.RateLimited:        "A rate limit is used up. Try again later, or name another route.",
	reason.ControlUnreachable: "The proxy cannot reach the service. Point the filter's cluster at --filter-listen, with TLS if that has it. Envoy's log has the cause.",
	reason.FilterKeyRejected:  "Give the proxy a key that is in the service's TOKENGATE_FILTER_KEY.",
	reason.StoreDown:          "The service that the proxy calls cannot use Redis, or the cache Redis. Its log has the cause.",
	reason.Overloaded:         "The filter or the service is at one of its bounds. Try again, and add proxies or replicas if it lasts.",
}

// Session is a short session of the service's, for a trial.
type Session interface {
	Issue(context.Context) (token string, err error)
	Revoke(ctx context.Context, token string) error
}

// TryGateway issues a token, uses it at a URL, revokes it, and uses it again. It follows no
// redirect. It revokes the token whatever else happens, even if ctx ends.
func TryGateway(ctx context.Context, transport http.RoundTripper, url string, session Session) Check {
	c := Check{Name: "gateway"}
	get := func(token string) (a answer, ok bool) {
		a, err := ask(ctx, transport, url, token)
		if err != nil {
			c.add(gatewayUnreachable, "The gateway does not answer: %v.", err)
		}
		return a, err == nil
	}

	switch bare, ok := get(""); {
	case !ok:
		return c
	case bare.reason == reason.None: // so no token goes to what may not be a gateway
		c.add(gatewayOpen, "A request with no token got %v, and not the filter's 401.", bare)
		return c
	case bare.reason != reason.Missing:
		c.refused("A request with no token", bare)
		return c
	}

	lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*gatewayTimeout)
	defer cancel()
	token, err := session.Issue(lasting)
	if err != nil {
		c.add(gatewayNoSession, "No token could be issued: %v.", err)
		return c
	}
	live, ok := get(token)
	if err := session.Revoke(lasting, token); err != nil {
		c.add(gatewayNoSession, "The trial's token could not be revoked, and lives until it expires: %v.", err)
		return c
	}
	switch {
	case !ok:
		return c
	case live.reason != reason.None:
		c.refused("A new token", live)
		return c
	case live.status >= http.StatusInternalServerError:
		c.add(gatewayUpstream, "The filter let a new token through, but the request got %v.", live)
	}

	switch dead, ok := get(token); {
	case !ok:
	case dead.reason == reason.None:
		c.add(gatewayStale, "A revoked token got %v, and not the filter's 401.", dead)
	case dead.reason != reason.Revoked:
		c.refused("A revoked token", dead)
	default:
		c.Summary = fmt.Sprintf("no token got 401 missing, a new one got %v, and once revoked it got %v", live, dead)
	}
	return c
}

func (c *Check) refused(who string, a answer) {
	fix, known := causes[a.reason]
	if !known {
		fix = "See what that reason means in docs/filter.md, and read Envoy's log."
	}
	c.add(gatewayRefuses.withFix(fix), "%s got %v.", who, a)
}

// answer has no reason unless it is the filter's.
type answer struct {
	status int
	reason reason.Reason
}

func (a answer) String() string {
	if a.reason == reason.None {
		return fmt.Sprint(a.status)
	}
	return fmt.Sprint(a.status, " ", a.reason)
}

func ask(ctx context.Context, transport http.RoundTripper, url, token string) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, gatewayTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return answer{}, errors.Unwrap(err) // without the URL
	}
	request.Header.Set("User-Agent", "tokengate-doctor")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()

	var refusal struct {
		Reason string `json:"reason"`
	}
	if response.StatusCode >= http.StatusBadRequest {
		_ = json.UnmarshalRead(io.LimitReader(response.Body, 4<<10), &refusal) // any other page is not the filter's
	}
	return answer{response.StatusCode, reason.Named(refusal.Reason)}, nil
}
