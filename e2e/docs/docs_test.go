// Package docs_test runs the commands that the manual shows, and follows its links.
package docs_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// These need a cluster or an engine, never return, or are how tests are run. Only their syntax and flags are checked.
	outOfReach = regexp.MustCompile(`(?m)\b(kubectl|helm|docker|redis-cli|tokengate serve)\b|^(envoy|make|git) |\bgo test\b`)
	ownCommand = regexp.MustCompile(`(?m)(?:^|[(|] ?|build/|-- )tokengate ([a-z][^|)#\n]*)`)
	// A curl must succeed, unless its comment starts with another status.
	curlCommand  = regexp.MustCompile(`(?m)\bcurl [^#\n]*(?:# ([1-5]\d\d))?`)
	clientSecret = regexp.MustCompile(`"client_secret":"([^"]+)"`)
)

const prelude = `set -eo pipefail
curl() { command curl --noproxy '*' --silent --show-error --dump-header head "$@" && head -n 1 head | cut -d ' ' -f 2 >>statuses; }
`

func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(site.Path("docs/*.md"))
	require.NoError(t, err)
	texts := map[string]string{}
	for _, path := range append(paths, site.Path("README.md"), site.Path("CHANGELOG.md")) {
		texts[path] = string(site.Read(t, path))
	}
	return texts
}

type reader struct {
	*site.Site
	addresses *strings.Replacer
}

func newReader(t *testing.T) *reader {
	t.Helper()
	config := site.TempFile(t, "issuers:\n"+providertest.New(t).IntrospectedYAML("corp"))
	s := site.Start(t, stack.ServiceOptions{Args: []string{"--config", config}})
	return &reader{s, strings.NewReplacer(
		"127.0.0.1:8080", s.StartGateway("").Addr, "127.0.0.1:8081", s.Service.Options.Listen, "127.0.0.1:8082", s.Service.Options.AdminListen,
		"build/tokengate", "tokengate",
	)}
}

// run returns a script's output, and the status of each curl.
func (r *reader) run(t *testing.T, script string, env ...string) (output string, statuses []string, err error) {
	t.Helper()
	issued, err := r.Admin.Issue(t.Context(), admin.IssueRequest{Subject: "alice", RefreshTTL: "1h"})
	require.NoError(t, err)
	shell := exec.CommandContext(t.Context(), "bash", "-c", prelude+r.addresses.Replace(script))
	shell.Dir = t.TempDir()
	shell.Env = append([]string{
		"PATH=" + filepath.Dir(site.Binary) + ":" + os.Getenv("PATH"), "TOKENGATE_URL=" + r.Service.AdminURL(), "TOKENGATE_ADMIN_KEY=" + r.Keys.Admin,
		"TOKEN=" + issued.AccessToken, "REFRESH_TOKEN=" + issued.RefreshToken,
	}, env...)
	text, err := shell.CombinedOutput()
	logged, _ := os.ReadFile(filepath.Join(shell.Dir, "statuses"))
	return string(text), strings.Fields(string(logged)), err
}

func TestTheManualsCommandsWork(t *testing.T) {
	r, ran := newReader(t), 0
	for path, text := range pages(t) {
		var carried []string
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			script := block[1]
			if outOfReach.MatchString(script) {
				output, _, err := r.run(t, onlyHelp(script), "SCRIPT="+script)
				assert.NoError(t, err, "%s:\n%s\n%s", path, script, output)
				continue
			}
			ran++
			output, statuses, err := r.run(t, script, carried...)
			require.NoError(t, err, "%s:\n%s\n%s", path, script, output)
			curls := curlCommand.FindAllStringSubmatch(script, -1)
			require.Len(t, statuses, len(curls), script)
			for i, curl := range curls {
				assert.Regexp(t, "^"+cmp.Or(curl[1], "2"), statuses[i], "%s: %s\n%s", path, curl[0], output)
			}
			if secret := clientSecret.FindStringSubmatch(output); secret != nil {
				carried = []string{"CLIENT_SECRET=" + secret[1]}
			}
		}
	}
	assert.Greater(t, ran, 10)

	_, _, err := r.run(t, onlyHelp("tokengate generate istio --no-such-flag | kubectl apply -f -"))
	assert.Error(t, err, "the control")
}

// onlyHelp returns a script that parses $SCRIPT, and has tokengate read its flags and do nothing.
func onlyHelp(script string) string {
	checks := `bash -n <<<"$SCRIPT"`
	for _, command := range ownCommand.FindAllStringSubmatch(script, -1) {
		checks += "\ntokengate " + command[1] + " --help"
	}
	return checks
}

var (
	link      = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for path, text := range all {
		for _, found := range link.FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(found[1], filepath.Base(path)))
			_, err := os.Stat(target)
			assert.NoError(t, err, path)
			if found[2] == "" {
				continue
			}
			var anchors []string
			for _, title := range heading.FindAllStringSubmatch(all[target], -1) {
				anchors = append(anchors, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, found[2], "%s links to %s", path, found[0])
		}
	}
}
