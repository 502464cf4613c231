package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tokengate/tokengate/envoy"
)

// EnvoyOptions configures StartEnvoy.
type EnvoyOptions struct {
	Program   string        // "" means envoy
	Workers   int           // 0 means 1
	FilterKey string        // given to the filter as TOKENGATE_FILTER_KEY
	Config    envoy.Options // an empty Listen or Admin means a free address
	Log       io.Writer     // optional; gets a copy of the output
}

// Envoy is a running Envoy.
type Envoy struct {
	*Process
	Addr      string
	adminAddr string
}

// StartEnvoy starts Envoy and waits until its workers accept requests. It sends
// none itself, so the filter is still cold.
func StartEnvoy(ctx context.Context, opts EnvoyOptions) (*Envoy, error) {
	config := opts.Config
	err := fillAddrs(&config.Listen, &config.Admin)
	if err != nil {
		return nil, err
	}
	if config.Module != "" {
		// Envoy runs in a folder of its own.
		if config.Module, err = filepath.Abs(config.Module); err != nil {
			return nil, err
		}
	}
	bootstrap, err := envoy.Render(config)
	if err != nil {
		return nil, fmt.Errorf("configure Envoy: %w", err)
	}

	e := &Envoy{Addr: config.Listen, adminAddr: config.Admin}
	e.Process, err = Start(ctx, Command{
		Program: cmp.Or(opts.Program, "envoy"),
		Args: []string{
			"--config-path", "envoy.yaml",
			"--concurrency", strconv.Itoa(cmp.Or(opts.Workers, 1)),
			"--disable-hot-restart", // or two Envoys on a machine would clash
			"--log-level", "warn",
			"--component-log-level", "wasm:info",
			"--file-flush-interval-msec", "100", // the access log's; 10 s by default
		},
		Env:     []string{"TOKENGATE_FILTER_KEY=" + opts.FilterKey},
		Files:   map[string][]byte{"envoy.yaml": bootstrap},
		Listens: []string{config.Listen, config.Admin},
		Ready:   e.workersStarted,
		Log:     opts.Log,
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

// URL returns the gateway's URL.
func (e *Envoy) URL() string { return "http://" + e.Addr }

// AdminURL returns the URL of Envoy's admin port.
func (e *Envoy) AdminURL() string { return "http://" + e.adminAddr }

// Stats returns Envoy's counters and gauges by name.
func (e *Envoy) Stats(ctx context.Context) (map[string]uint64, error) {
	text, err := get(ctx, probeClient, e.AdminURL()+"/stats")
	if err != nil {
		return nil, err
	}
	stats := map[string]uint64{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		// What is not a number is a histogram or a text.
		if n, err := strconv.ParseUint(value, 10, 64); err == nil {
			stats[name] = n
		}
	}
	return stats, nil
}

// FilterErrors returns the errors that the filter has logged. They include a crash,
// which its reload would hide behind a few 503s.
func (e *Envoy) FilterErrors() (lines []string) {
	for line := range strings.Lines(e.Output()) {
		if strings.Contains(line, "[wasm]") && (strings.Contains(line, "[error]") || strings.Contains(line, "[critical]")) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (e *Envoy) workersStarted(ctx context.Context) error {
	stats, err := e.Stats(ctx)
	if err != nil {
		return err
	}
	if stats["listener_manager.workers_started"] == 0 {
		return errors.New("its workers have not started")
	}
	return nil
}
