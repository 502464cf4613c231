package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/internal/terminal"
)

// tokensAtOnce is high because a revoke spends nearly all its time waiting out the lease.
const tokensAtOnce = 128

// outcome is what became of one token of many.
type outcome[T any] struct {
	Line   int    `json:"line"`
	Answer *T     `json:",embed"`
	Error  string `json:"error,omitempty"`
	err    error
}

// forEach makes a call for each token, in order. After a failure that would befall them all, the rest share it.
func forEach[T any](ctx context.Context, doing string, tokens []pasted, call func(context.Context, string) (T, error)) []outcome[T] {
	var next, done atomic.Int64
	defer terminal.Progress(func() string { return fmt.Sprintf("%s: %d of %d", doing, done.Load(), len(tokens)) })()

	var fatal atomic.Pointer[error]
	try := func(text string) (answer T, err error) {
		if earlier := fatal.Load(); earlier != nil {
			return answer, *earlier
		}
		if answer, err = call(ctx, text); err != nil && ctx.Err() != nil {
			err = withCode(exitInterrupted, errors.New("interrupted"))
		}
		if code := exitCode(err); code == exitInterrupted || code == exitKey || errors.Is(err, admin.ErrUnreachable) {
			fatal.CompareAndSwap(nil, new(err))
		}
		return answer, err
	}

	outcomes := make([]outcome[T], len(tokens))
	var workers sync.WaitGroup
	for range min(tokensAtOnce, len(tokens)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(tokens); i = int(next.Add(1)) - 1 {
				o := &outcomes[i]
				o.Line = tokens[i].line
				if answer, err := try(tokens[i].text); err != nil {
					o.err, o.Error = err, audit.Redact(err.Error())
				} else {
					o.Answer = &answer
				}
				done.Add(1)
			}
		})
	}
	workers.Wait()
	return outcomes
}

// report prints the summary, or a line of JSON for each token, and returns every failure by its line.
func report[T any](api *adminFlags, outcomes []outcome[T], summary string) error {
	var failures []error
	code := exitFailure
	for i := 0; i < len(outcomes); i++ {
		o := &outcomes[i]
		if o.err == nil {
			continue
		}
		where := fmt.Sprintf("line %d", o.Line)
		for ; i+1 < len(outcomes) && outcomes[i+1].Error == o.Error; i++ {
			where = fmt.Sprintf("lines %d-%d", o.Line, outcomes[i+1].Line)
		}
		failures, code = append(failures, fmt.Errorf("%s: %w", where, o.err)), max(code, exitCode(o.err))
	}

	var err error
	for i := 0; api.json && err == nil && i < len(outcomes); i++ {
		err = printJSON(&outcomes[i])
	}
	if !api.json && summary != "" {
		_, err = fmt.Println(summary)
	}
	if err = errors.Join(append(failures, err)...); err != nil {
		return withCode(code, err)
	}
	return nil
}
