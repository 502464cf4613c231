// Package wrk drives the wrk load generator. A run has a result only if every
// request in it was answered as expected.
package wrk

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tokengate/tokengate/internal/stack"
)

var (
	//go:embed load.lua
	loadScript string
	//go:embed post.lua
	postScript string
	//go:embed summary.lua
	summaryScript string
)

// Load describes one run.
type Load struct {
	Connections int
	Seconds     int
	Tokens      []string // bearer tokens, sent in turn
	Once        bool     // end early rather than send a token twice
	Status      int      // the right answer; any status under 400 passes for 200
	OrStatus    int      // another right answer, if both are refusals
	Headers     int      // to send besides Host and Authorization, of about 50 bytes each
	BodySize    int      // to POST
	Cookie      string   // if set, the name of a cookie that carries the tokens instead
}

// Result is what a run measured.
type Result struct {
	Requests int           `json:"requests"`
	Elapsed  time.Duration `json:"elapsed_ns"`
	P50      time.Duration `json:"p50_ns"`
	P99      time.Duration `json:"p99_ns"`
}

// Rate returns requests per second.
func (r Result) Rate() float64 { return float64(r.Requests) / r.Elapsed.Seconds() }

// Run sends the load to url from one thread.
func Run(ctx context.Context, url string, load Load) (Result, error) {
	limit := 0
	if load.Once {
		// After being told to stop, each connection may still send one request.
		limit = len(load.Tokens) - load.Connections
		if limit <= load.Connections {
			return Result{}, fmt.Errorf("%d tokens are too few for %d connections", len(load.Tokens), load.Connections)
		}
	}
	return run(ctx, url, load.Connections, load.Seconds, loadScript, load.Tokens,
		strconv.Itoa(load.Status), strconv.Itoa(limit), strconv.Itoa(load.OrStatus), strconv.Itoa(load.Headers), strconv.Itoa(load.BodySize), load.Cookie)
}

// Posts describes a run of calls to an API.
type Posts struct {
	Connections   int
	Seconds       int
	Authorization string
	ContentType   string
	Bodies        []string // sent in turn
	Want          string   // what every answer's body must hold
	// Chain sends each body once. Each answer's refresh token then goes after this text.
	Chain string
}

// Post sends the calls to url from one thread.
func Post(ctx context.Context, url string, posts Posts) (Result, error) {
	return run(ctx, url, posts.Connections, posts.Seconds, postScript, posts.Bodies, posts.Authorization, posts.ContentType, posts.Want, posts.Chain)
}

// run gives a script a file of lines as its first argument.
func run(ctx context.Context, url string, connections, seconds int, script string, lines []string, args ...string) (Result, error) {
	p, err := stack.Start(ctx, stack.Command{
		Program: "wrk",
		Args: append([]string{
			"--threads", "1",
			"--connections", strconv.Itoa(connections),
			"--duration", strconv.Itoa(seconds),
			"--script", "script.lua",
			url, "--", "lines",
		}, args...),
		Files: map[string][]byte{"script.lua": []byte(script + summaryScript), "lines": []byte(strings.Join(lines, "\n"))},
	})
	if err != nil {
		return Result{}, err
	}
	select {
	case <-ctx.Done():
		p.Kill()
		return Result{}, context.Cause(ctx)
	case <-p.Done():
	}
	if err := p.Err(); err != nil {
		return Result{}, fmt.Errorf("wrk: %w: %s", err, p.Output())
	}
	return parse(p.Output())
}

// parse reads the script's summary, which is the last line of wrk's output.
func parse(output string) (Result, error) {
	var summary struct {
		Result
		Unexpected int `json:"unexpected"`
		Failed     int `json:"failed"`
	}
	output = strings.TrimSpace(output)
	lastLine := output[strings.LastIndexByte(output, '\n')+1:]
	switch err := json.Unmarshal([]byte(lastLine), &summary); {
	case err != nil:
		return Result{}, fmt.Errorf("wrk printed no summary: %s", output)
	case summary.Unexpected > 0:
		return Result{}, fmt.Errorf("%d of %d responses were not as expected", summary.Unexpected, summary.Requests)
	case summary.Failed > 0:
		return Result{}, fmt.Errorf("%d requests timed out or lost their connection", summary.Failed)
	case summary.Requests == 0:
		return Result{}, errors.New("no request was answered")
	}
	return summary.Result, nil
}
