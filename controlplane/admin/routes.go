package admin

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
)

type handler func(context.Context, *echo.Context) error

// handlers go by the document's operation ids.
func (a *API) handlers() map[string]handler {
	return map[string]handler{
		"issueSession": a.issue, "listSessions": a.list, "changeSessions": a.change, "inspectToken": a.inspect, "registerToken": a.register,
		"revoke": a.revoke, "listRevocations": a.listRevocations, "unblockSubject": a.unblock,
		"getLogin": a.getLogin, "acceptLogin": a.acceptLogin, "rejectLogin": a.rejectLogin,
		"createClient": a.createClient, "listClients": a.listClients, "getClient": a.getClient,
		"replaceClient": a.replaceClient, "deleteClient": a.deleteClient, "rotateClientSecret": a.rotateClientSecret,
		"listKeys": a.listKeys, "addKey": a.addKey, "deleteKey": a.deleteKey,
		"getActivity": a.getActivity, "runSweep": a.sweep, "getLatestSweep": a.getSweep, "runCheckup": a.checkup,
	}
}

// Register serves the OpenAPI document, and adds the routes that it describes. The document is
// part of the program, so a fault in it is a panic.
func (a *API) Register(e *echo.Echo) {
	document, err := readDocument()
	if err == nil {
		err = cmp.Or(a.route(e, document), a.publish(e, document))
	}
	if err != nil {
		panic(fmt.Errorf("the OpenAPI document: %w", err))
	}
}

func (a *API) route(e *echo.Echo, document object) error {
	// Revocations have their own room, so that no crowd of other calls keeps one out.
	others, revocations := httpapi.NewRoom(4096, 32<<20), httpapi.NewRoom(4096, 16<<20)
	unused := a.handlers()
	for _, op := range operations(document) {
		handle, room := unused[op.id], others
		if handle == nil {
			return fmt.Errorf("%s %s has no handler of its own", op.method, op.path)
		}
		delete(unused, op.id)
		if op.id == "revoke" {
			room = revocations
		}
		if !op.takesSessionKey() {
			handle = a.onlyAdminKey(handle)
		}
		e.Add(op.method, echoSyntax.Replace(op.path), a.admit(room, handle))
	}
	if len(unused) > 0 {
		return fmt.Errorf("no operation has the id %q", slices.Sorted(maps.Keys(unused)))
	}
	return nil
}

func (a *API) publish(e *echo.Echo, document object) error {
	nameIssuers(document, a.Settings.Issuers)
	text, err := json.Marshal(document, json.Deterministic(true))
	e.GET("/openapi.json", func(c *echo.Context) error { return c.JSONBlob(http.StatusOK, text) })
	return err
}

var echoSyntax = strings.NewReplacer("{", ":", "}", "")

type operation struct {
	id, method, path string
	definition       object
}

func operations(document object) (all []operation) {
	for path := range at(document, "paths") {
		item := at(document, "paths", path)
		for method := range item {
			if definition := at(item, method); definition != nil {
				id, _ := definition["operationId"].(string)
				all = append(all, operation{id, strings.ToUpper(method), path, definition})
			}
		}
	}
	return all
}

func (op operation) takesSessionKey() bool {
	ways, _ := op.definition["security"].([]any)
	return slices.ContainsFunc(ways, func(way any) bool { return way.(object)["sessionKey"] != nil })
}

// admit takes either key. It names the actor by its key's place in the list, which shows
// during a rotation who still has the old one.
func (a *API) admit(room *httpapi.Room, handle handler) echo.HandlerFunc {
	return func(c *echo.Context) error {
		kind, place := "admin-key:", a.AdminKeys.Place(c.Request())
		if place == 0 {
			kind, place = "session-key:", a.SessionKeys.Place(c.Request())
		}
		if place == 0 {
			return httpapi.NewProblem(http.StatusUnauthorized, "this call needs TOKENGATE_ADMIN_KEY or TOKENGATE_SESSION_KEY as a bearer key")
		}
		return room.Admit(func(c *echo.Context) error {
			ctx, cancel := httpapi.Job(c, kind+strconv.Itoa(place))
			defer cancel()
			return handle(ctx, c)
		})(c)
	}
}

func (a *API) onlyAdminKey(handle handler) handler {
	return func(ctx context.Context, c *echo.Context) error {
		if !a.AdminKeys.Admit(c.Request()) {
			return needsAdminKey("this call")
		}
		return handle(ctx, c)
	}
}
