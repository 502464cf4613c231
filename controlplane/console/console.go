// Package console serves the admin's web page. Its files need no key because they hold
// no data: the page gets all that it shows from the admin API, with the key that its user types.
package console

import (
	"embed"
	"net/http"

	"github.com/labstack/echo/v5"
)

//go:embed static
var files embed.FS

// With Trusted Types required and no policy allowed, the browser refuses to parse any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Register adds the routes.
func Register(e *echo.Echo) {
	reads := []string{http.MethodGet, http.MethodHead}
	server := http.StripPrefix("/console", http.FileServerFS(echo.MustSubFS(files, "static")))
	e.Match(reads, "/console/*", echo.WrapHandler(server), confine)
	e.Match(reads, "/console", redirect)
	e.Match(reads, "/", redirect)
}

// redirect is relative, so that it keeps a path prefix that a proxy has removed.
func redirect(c *echo.Context) error { return c.Redirect(http.StatusFound, "console/") }

func confine(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c *echo.Context) error {
		header := c.Response().Header()
		header.Set(echo.HeaderContentSecurityPolicy, policy)
		header.Set(echo.HeaderXContentTypeOptions, "nosniff")
		header.Set(echo.HeaderReferrerPolicy, "no-referrer")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set(echo.HeaderCacheControl, "no-cache") // or an upgrade could mix two releases' modules
		return next(c)
	}
}
