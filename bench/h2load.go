package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"time"

	"github.com/tokengate/tokengate/bench/wrk"
	"github.com/tokengate/tokengate/internal/stack"
)

var allSucceeded = regexp.MustCompile(`, 0 failed, 0 errored, 0 timeout\nstatus codes: ([1-9]\d*) 2xx, 0 3xx, 0 4xx, 0 5xx`)

// h2load sends one token over HTTP/2, with as many requests at once as wrk has. It measures no latency.
func h2load(ctx context.Context, url, token string, seconds int) (wrk.Result, error) {
	program, err := stack.Find("h2load")
	if err != nil {
		return wrk.Result{}, err
	}
	output, err := exec.CommandContext(ctx, program, "--clients", "4", "--max-concurrent-streams", strconv.Itoa(connections/4),
		"--duration", strconv.Itoa(seconds), "--header", "authorization: Bearer "+token, url).CombinedOutput()
	found := allSucceeded.FindSubmatch(output)
	if err != nil || found == nil {
		return wrk.Result{}, fmt.Errorf("h2load did not get 200 for every request: %s", output)
	}
	requests, err := strconv.Atoi(string(found[1]))
	return wrk.Result{Requests: requests, Elapsed: time.Duration(seconds) * time.Second}, err
}
