package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/claim"
	"github.com/tokengate/tokengate/controlplane/clients"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/store/record"
)

const (
	// maxBody has room for the longest token.
	maxBody = 16 << 10
	// maxParameters keeps a form from growing twenty times over as it is parsed.
	maxParameters = 100
)

// call is a request to an endpoint that clients call directly.
type call struct {
	form   url.Values
	client *record.Client // nil if none was named
}

// serve is the one way in to those endpoints: it reads the form and authenticates the client.
func (a *API) serve(c *echo.Context, handle func(context.Context, *call) error) error {
	form, err := readForm(c)
	if err != nil {
		return err
	}
	id, secret, err := credentials(c.Request(), form)
	if err != nil {
		return err
	}
	ctx, cancel := httpapi.Job(c, "anonymous")
	defer cancel()

	r := &call{form: form}
	if id != "" {
		if r.client, err = a.authenticate(ctx, id, secret); err != nil {
			return err
		}
		ctx = audit.WithActor(ctx, audit.Actor{Name: claim.ClientPrefix + id, Address: c.Request().RemoteAddr})
	}
	return handle(ctx, r)
}

func (r *call) require(names ...string) error {
	for _, name := range names {
		if r.form.Get(name) == "" {
			return refuse(invalidRequest, name+" is required")
		}
	}
	return nil
}

func readForm(c *echo.Context) (url.Values, error) {
	body, err := readBody(c, echo.MIMEApplicationForm)
	if err != nil {
		return nil, err
	}
	return parseParameters(body)
}

func readBody(c *echo.Context, wanted string) (string, error) {
	mediaType, _, _ := strings.Cut(c.Request().Header.Get(echo.HeaderContentType), ";")
	if !strings.EqualFold(strings.TrimSpace(mediaType), wanted) {
		return "", refuse(invalidRequest, "the body must be "+wanted)
	}
	body, err := httpapi.ReadBody(c, maxBody)
	if problem, ok := errors.AsType[*httpapi.Problem](err); ok && problem != httpapi.ErrOverloaded {
		return "", &Error{Code: invalidRequest, Description: problem.Detail, status: problem.Status}
	}
	return strings.TrimSpace(string(body)), err
}

// parseParameters follows RFC 6749, sections 3.1 and 3.2, which forbid repeats. RFC 8707
// repeats "resource", which is ignored like any unknown parameter.
func parseParameters(text string) (url.Values, error) {
	if strings.Count(text, "&") >= maxParameters {
		return nil, refuse(invalidRequest, fmt.Sprintf("there are more than %d parameters", maxParameters))
	}
	parameters, err := url.ParseQuery(text)
	if err != nil {
		return nil, refuse(invalidRequest, "the parameters are not properly percent-encoded")
	}
	for name, values := range parameters {
		if len(values) > 1 && name != "resource" {
			return nil, refuse(invalidRequest, "a parameter is given twice")
		}
	}
	return parameters, nil
}

// credentials follows RFC 6749, section 2.3.1. The id is empty if there is no client.
func credentials(r *http.Request, form url.Values) (id, secret string, err error) {
	id, secret = form.Get("client_id"), form.Get("client_secret")
	if user, password, ok := r.BasicAuth(); ok {
		basicID, idErr := url.QueryUnescape(user)
		basicSecret, secretErr := url.QueryUnescape(password)
		switch {
		case idErr != nil || secretErr != nil:
			return "", "", unauthenticated("the id and secret in Basic authentication must be form-encoded")
		case secret != "" || id != "" && id != basicID:
			return "", "", refuse(invalidRequest, "the client must authenticate in one way only")
		}
		id, secret = basicID, basicSecret
	} else if scheme, _, _ := strings.Cut(r.Header.Get(echo.HeaderAuthorization), " "); strings.EqualFold(scheme, "Basic") {
		return "", "", unauthenticated("the Basic credentials are not base64 of id:secret")
	}

	switch {
	case cmp.Or(id, sessions.NoClient) == sessions.NoClient && secret == "":
		return "", "", nil
	case id == "" || clients.IsTooLong(id):
		return "", "", unauthenticated(authenticationFailed)
	}
	return id, secret, nil
}

const authenticationFailed = "the client is not registered, or its secret is wrong"

// authenticate lets the right secret through whatever has failed before it, so that
// nobody can lock a client out.
func (a *API) authenticate(ctx context.Context, id, secret string) (*record.Client, error) {
	client, err := a.Clients.Get(ctx, id)
	switch {
	case err != nil:
		return nil, explain(err, serverError)
	case clients.Authenticates(client, secret):
		return client, nil
	case a.failures.tolerates(id):
		// Ids that are not registered share an allowance of lines, and stay out of them:
		// one may be a secret in the wrong place.
		if client != nil || a.failures.tolerates("") {
			a.Sessions.Audit.Done(ctx, audit.ClientRefuse, slog.String("client_id", client.GetId()))
		}
		return nil, unauthenticated(authenticationFailed)
	}
	return nil, a.failures.penalty()
}
