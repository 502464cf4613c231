package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/internal/terminal"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitNegative    = 3
	exitKey         = 4
	exitUnavailable = 5
	exitInterrupted = 130
)

const exitCodes = `Exit codes:
  0    done
  1    failed, refused by the service, or not confirmed
  2    the command line is wrong, and nothing was done
  3    inspect found an inactive token, or doctor found an error
  4    the admin key is missing or rejected
  5    the service cannot be reached, or cannot answer now; try again
  130  interrupted`

// codedError is an error with an exit code.
type codedError struct {
	error
	code int
}

func (e codedError) Unwrap() error { return e.error }

func withCode(code int, err error) error { return codedError{err, code} }

// errNegative adds nothing to the result that has been printed.
var errNegative = withCode(exitNegative, errors.New(""))

func exitCode(err error) int {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	problem, refused := errors.AsType[*httpapi.Problem](err)
	switch {
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case errors.Is(err, admin.ErrUnreachable), refused && problem.Status >= http.StatusInternalServerError:
		return exitUnavailable
	case refused && (problem.Status == http.StatusUnauthorized || problem.Status == http.StatusForbidden && problem.Reason == ""):
		return exitKey
	}
	return exitFailure
}

// watchForRun tells when cobra has accepted the command line, as its errors have no type.
func watchForRun(root *cobra.Command) (accepted *bool) {
	accepted = new(bool)
	var watch func(*cobra.Command)
	watch = func(cmd *cobra.Command) {
		if run := cmd.RunE; run != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				*accepted = true
				return run(cmd, args)
			}
		}
		for _, child := range cmd.Commands() {
			watch(child)
		}
	}
	watch(root)
	return accepted
}

// complain writes to standard error.
func complain(text string) {
	for line := range strings.Lines(audit.Redact(text)) {
		if line = strings.TrimRight(line, "\n"); line != "" {
			fmt.Fprintln(os.Stderr, "tokengate:", terminal.Escape(line))
		}
	}
}
