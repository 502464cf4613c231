package oauth_test

import (
	"testing"

	"github.com/labstack/echo/v5"
	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/controlplane/oauth"
	"github.com/tokengate/tokengate/controlplane/sessions"
)

// The default issuer is made of --listen, which need not be fit for a URL.
func TestAnIssuerThatIsNoURLDoesNotCrashTheStart(t *testing.T) {
	for _, listen := range []string{"[::1%lo]:8081", "127.0.0.1 :8081"} {
		api := &oauth.API{Sessions: &sessions.Service{Issuer: "http://" + listen}}
		assert.NotPanics(t, func() { api.Register(echo.New()) }, listen)
	}
}
