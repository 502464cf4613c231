package main

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/tokengate/tokengate/internal/stack"
)

// describeMachine records what the figures were measured with. It runs first,
// so that a missing program is named before minutes are spent.
func describeMachine(ctx context.Context, s settings) (section, error) {
	build, err := buildinfo.ReadFile(filepath.Join(s.build, "tokengate"))
	if err != nil {
		return section{}, fmt.Errorf("run `make build` first: %w", err)
	}
	limiter, err := moduleVersion(ratelimitProgram)
	if err != nil {
		return section{}, err
	}
	cpuInfo, err := os.ReadFile("/proc/cpuinfo")
	if err != nil {
		return section{}, fmt.Errorf("the benchmark needs Linux: %w", err)
	}
	rows := table{
		{"Part", "Version"},
		{"Processor", fmt.Sprintf("%s (%s), %d cores shared by everything", cpuModel(string(cpuInfo)), runtime.GOARCH, runtime.NumCPU())},
		// A virtual machine gives many generations one name, and the ratios differ among them.
		{"Its family and model", firstMatch(string(cpuInfo), `(?m)^cpu family\s*: (.+)$`) + ", " + firstMatch(string(cpuInfo), `(?m)^model\s*: (.+)$`)},
		{"tokengate", build.Main.Version + ", " + build.GoVersion},
		{"envoyproxy/ratelimit", limiter},
	}
	for _, tool := range []struct{ name, program, flag string }{
		{"Linux", "uname", "-r"},
		{"Envoy", s.envoy, "--version"},
		{"Redis", redisProgram, "--version"},
		{"nginx", "nginx", "-v"},
		{"wrk", "wrk", "--version"},
	} {
		path, err := stack.Find(tool.program)
		if err != nil {
			return section{}, err
		}
		banner, err := exec.CommandContext(ctx, path, tool.flag).CombinedOutput()
		if err != nil && len(banner) == 0 { // wrk exits with 1 even so
			return section{}, fmt.Errorf("%s %s: %w", tool.program, tool.flag, err)
		}
		rows = append(rows, []string{tool.name, version(string(banner))})
	}
	return section{
		title: "Machine",
		table: rows,
		note: fmt.Sprintf("Envoy has one worker and no access log. Rates, latencies and CPU times are medians of %d interleaved rounds of up to %d s.",
			s.rounds, s.seconds),
	}, nil
}

// moduleVersion is for a Go program that cannot be asked.
func moduleVersion(program string) (string, error) {
	path, err := stack.Find(program)
	if err != nil {
		return "", err
	}
	build, err := buildinfo.ReadFile(path)
	if err != nil {
		return "", err
	}
	return build.Main.Version, nil
}

func cpuModel(cpuInfo string) string { return firstMatch(cpuInfo, `(?m)^model name\s*: (.+)$`) }

// version finds a release number in a banner. Some builds of wrk give a commit.
func version(banner string) string { return firstMatch(banner, `(\d+\.\d+\.\d+)`, `^wrk (\S+)`) }

func firstMatch(text string, patterns ...string) string {
	for _, pattern := range patterns {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
			return match[1]
		}
	}
	return "unknown"
}
