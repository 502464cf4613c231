// Package control builds tokengate with one of its protections removed, to show that the
// checker can see the difference. The line is replaced by `go build -overlay`, so the
// source has no switch for it.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tokengate/tokengate/chaos/fleet"
	"github.com/tokengate/tokengate/chaos/history"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

// Control is a sabotage, and how to expose it.
type Control struct {
	Name   string
	Mode   redisgroup.Mode
	Fault  string
	Breaks []history.Rule // any of these

	file, line, replacement string
}

var staleness = []history.Rule{history.RevokedAdmitted, history.OldRoles}

// All is the controls.
var All = []Control{
	{
		Name: "no-wait", Mode: redisgroup.Single, Fault: "delay-proxy-service", Breaks: staleness,
		file: "controlplane/sessions/revoke.go", line: "time.After(time.Until(r.EffectiveAt))", replacement: "time.After(0)",
	},
	{
		Name: "no-lease", Mode: redisgroup.Single, Fault: "cut-proxy-service", Breaks: staleness,
		file: "filter/judge.go", line: "r.arrived < w.syncs.leaseEnd && ", replacement: "",
	},
	{
		// Replicas write a lost revocation back, so it is often a lost login that shows.
		Name: "no-confirmation", Mode: redisgroup.Sentinel, Fault: "split-brain",
		Breaks: []history.Rule{history.RevokedAdmitted, history.OldRoles, history.LiveRefused, history.LiveGrantRefused},
		file:   "controlplane/store/confirm.go", line: "if needed == 0 {", replacement: "if needed >= 0 {",
	},
}

// sabotaged returns the file's new text.
func (c Control) sabotaged(root string) ([]byte, error) {
	source, err := os.ReadFile(filepath.Join(root, c.file))
	if err != nil {
		return nil, err
	}
	if n := strings.Count(string(source), c.line); n != 1 {
		return nil, fmt.Errorf("%s has %q %d times, and the control %s needs it once", c.file, c.line, n, c.Name)
	}
	return []byte(strings.Replace(string(source), c.line, c.replacement, 1)), nil
}

// Build replaces one program of a sound build with one in dir. It runs at the repository's root.
func (c Control) Build(ctx context.Context, build fleet.Build, dir string) (fleet.Build, error) {
	source, err := c.sabotaged(".")
	if err != nil {
		return build, err
	}
	sourceFile, overlayFile := filepath.Join(dir, "sabotaged.txt"), filepath.Join(dir, "overlay.json")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {c.file: sourceFile}})
	if err := errors.Join(err, os.WriteFile(sourceFile, source, 0o600), os.WriteFile(overlayFile, overlay, 0o600)); err != nil {
		return build, err
	}

	// As in the Makefile, so that the build cache has all but the one change.
	var cmd *exec.Cmd
	if strings.HasPrefix(c.file, "filter/") {
		build.Module = filepath.Join(dir, "tokengate.wasm")
		cmd = exec.CommandContext(ctx, "go", "run", "./cmd/build-filter", build.Module)
	} else {
		build.Binary = filepath.Join(dir, "tokengate")
		cmd = exec.CommandContext(ctx, "go", "build", "-trimpath", "-o", build.Binary, "./cmd/tokengate")
		cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	}
	cmd.Env = append(cmd.Environ(), fmt.Sprintf("GOFLAGS=%s '-overlay=%s'", os.Getenv("GOFLAGS"), overlayFile))
	if log, err := cmd.CombinedOutput(); err != nil {
		return build, fmt.Errorf("build the control %s: %w\n%s", c.Name, err, log)
	}
	return build, nil
}
