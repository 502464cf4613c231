// Package doctor examines a deployment, and names the fix for each thing that it finds.
//
// It works from settings alone, so it can say why a service refuses to start. It writes
// nothing to Redis, and no finding holds a secret. docs/cli.md lists the findings.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/settings"
)

const (
	// MaxDuration bounds Examine.
	MaxDuration = 25 * time.Second
	maxAtOnce   = 64
)

// The severities.
const (
	Error   = "error"   // broken now
	Warning = "warning" // a fault or an attack would break it
)

// Check is one part of a deployment. It is healthy if it has no findings.
type Check struct {
	Name     string    `json:"name"`    // such as "redis" or "issuer corp"
	Summary  string    `json:"summary"` // what was seen
	Findings []Finding `json:"findings"`
}

// Finding is something to put right.
type Finding struct {
	Code     string `json:"code"`     // stable, for scripts
	Severity string `json:"severity"` // "error" or "warning"
	Problem  string `json:"problem"`
	Fix      string `json:"fix"`
}

// kind is a finding but for its problem, which is in the words of the case.
type kind struct{ code, severity, fix string }

func (k kind) withFix(fix string) kind { return kind{k.code, k.severity, fix} }

func (c *Check) add(k kind, problem string, args ...any) {
	c.Findings = append(c.Findings, Finding{k.code, k.severity, audit.Redact(fmt.Sprintf(problem, args...)), k.fix})
}

// Examine checks what settings.Load returned, mistakes included. The sample is an outside
// issuer's token, or empty.
func Examine(ctx context.Context, config *settings.Settings, mistakes error, sample string) []Check {
	ctx, cancel := context.WithTimeout(ctx, MaxDuration)
	defer cancel()

	parts := []func() []Check{
		func() []Check { return examineSettings(config, mistakes) },
		func() []Check { return examineStore(ctx, config) },
		func() []Check { return examineCache(ctx, config) },
	}
	for i := range config.Issuers {
		parts = append(parts, func() []Check { return []Check{examineIssuer(ctx, &config.Issuers[i])} })
	}
	if sample != "" && mistakes == nil { // with an issuer left out, it could go to another
		parts = append(parts, func() []Check { return []Check{examineSample(ctx, config, sample)} })
	}

	checks := make([][]Check, len(parts))
	var group errgroup.Group
	group.SetLimit(maxAtOnce)
	for i, part := range parts {
		group.Go(func() error {
			checks[i] = part()
			return nil
		})
	}
	_ = group.Wait() // a part's failure is a finding
	return slices.Concat(checks...)
}
