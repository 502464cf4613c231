package cli

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
)

func TestListsFollowEveryPage(t *testing.T) {
	s, u := deploy(t)
	const many = 1100
	var group errgroup.Group
	group.SetLimit(8)
	for i := range many {
		group.Go(func() error {
			_, err := s.Admin.Issue(t.Context(), admin.IssueRequest{Subject: "alice", ClientID: "web"})
			if err == nil {
				_, err = s.Admin.CreateClient(t.Context(), admin.ClientSettings{ClientID: fmt.Sprint("client-", i), Introspect: true})
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	s.Login("bob")

	assert.Len(t, decode[admin.SessionPage](t, u.ok("sessions --subject alice --json")).Sessions, many)
	assert.Equal(t, many, strings.Count(u.ok("sessions list --client-id web"), " alice "))
	assert.Equal(t, 3, strings.Count(u.ok("sessions --subject alice --limit 3"), " alice "))
	assert.Len(t, decode[admin.ClientPage](t, u.ok("clients --json")).Clients, many)
	assert.JSONEq(t, `{"sessions": []}`, u.ok("sessions --subject nobody --json"))
}

func TestSessionsAreChangedAndUnblocked(t *testing.T) {
	_, u := deploy(t, "--lease", "10ms")
	token := u.ok("issue --subject a&b --roles admin --scope read --plan pro")
	claims := func() admin.Claims { return decode[admin.Inspection](t, u.ok("inspect --json", token)).Claims }

	assert.Equal(t, "Changed 1 session.\n", u.ok("sessions change --subject a&b --roles viewer,guest --plan="))
	assert.Equal(t, admin.Claims{Subject: "a&b", Roles: []string{"viewer", "guest"}, Scope: "read"}, claims())
	u.ok("sessions change --subject a&b --roles= --scope write")
	assert.Equal(t, admin.Claims{Subject: "a&b", Scope: "write"}, claims())

	u.ok("revoke --subject a&b --block-for 1h")
	u.fails(1, "blocked", "issue --subject a&b")
	u.ok("sessions unblock --subject a&b")
	u.ok("issue --subject a&b")
}

func TestAClientsWholeLife(t *testing.T) {
	_, u := deploy(t, "--lease", "10ms")
	const id = "shop/web 100%"
	client := func(words string) admin.OAuthClient {
		return decode[admin.OAuthClient](t, u.ok("clients --json "+words, id))
	}
	created := client("create --name Shop --scope read --grant-types authorization_code,refresh_token --redirect-uris https://shop.example/cb --format jwt --max-sessions 2")
	assert.NotEmpty(t, created.ClientSecret)
	assert.Regexp(t, `^CLIENT +NAME +TYPE +GRANTS +CREATED +SCOPE\nshop/web 100% +Shop +confidential `, u.ok("clients"))

	want := created.ClientSettings
	want.Audience = []string{"api"}
	assert.Equal(t, want, client("update --audience api").ClientSettings)

	want.GrantTypes, want.Terms = []string{"client_credentials"}, admin.Terms{Format: "opaque", AccessTTL: want.AccessTTL}
	client("update --grant-types client_credentials --format opaque --max-sessions 0")
	assert.Equal(t, want, client("show").ClientSettings)

	rotated := u.ok("clients rotate-secret --overlap 0s", id)
	assert.Regexp(t, `Secret +tgs_`, rotated)
	assert.NotContains(t, rotated, created.ClientSecret)
	assert.NotContains(t, u.ok("clients show", id), "Secret")

	u.ok("clients delete --yes", id)
	assert.Equal(t, "There is no client.\n", u.ok("clients list"))
}

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	s, u := deploy(t)
	const subject = "eve\u202e\u2028"
	issued, err := s.Admin.Issue(t.Context(), admin.IssueRequest{Subject: subject, Extensions: []byte("{\"a\":\"\u009b2J\x7f\"}")})
	require.NoError(t, err)

	for _, output := range []string{
		u.ok("sessions --subject", subject), u.ok("sessions --json --subject", subject), u.ok("sessions unblock --subject", subject),
		u.ok("inspect", issued.AccessToken), u.run("clients delete", subject).stderr, u.run("issue", "--\x1b[2J"+subject).stderr,
	} {
		assert.Contains(t, output, `eve\u202e\u2028`)
		assert.NotRegexp(t, `[\x1b\x7f\x{9b}\x{202e}\x{2028}]`, output)
	}
	assert.Equal(t, subject, decode[admin.Inspection](t, u.ok("inspect --json", issued.AccessToken)).Subject)
}

func TestSweepNamesAKeyWithNoTTL(t *testing.T) {
	s, u := deploy(t)
	direct := redis.NewClient(&redis.Options{Addr: s.Redis.Addr})
	defer direct.Close()
	require.NoError(t, direct.Set(t.Context(), "auth:token:prod:stray", "", 0).Err())

	var r result
	require.Eventually(t, func() bool { r = u.run("sweep"); return r.code == 0 }, eventually, poll, "once the daily sweep is not under way")
	assert.Regexp(t, `Keys with no TTL +1\n(?s:.*)KEY \(NO TTL\)\n.*auth:token:prod:stray\n`, r.stdout)
	assert.Equal(t, 1, decode[admin.Sweep](t, u.ok("sweep --latest --json")).NoTTL)
}

// completing does what bash does on a tab. The first function stands in for the bash-completion package.
const completing = `
_get_comp_words_by_ref() { words=("${COMP_WORDS[@]}") cword=$COMP_CWORD cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD-1]}; }
compopt() { :; }
eval "$(tokengate completion bash --no-descriptions)"
COMP_WORDS=(tokengate "$@") COMP_CWORD=$#
__start_tokengate
echo "${COMPREPLY[*]}"`

func TestBashCompletesCommandsChoicesAndClients(t *testing.T) {
	_, u := deploy(t)
	for _, id := range []string{"web", "job", "w$(echo)", "w*"} {
		u.ok("clients create --introspect", id)
	}
	for typed, want := range map[string]string{
		"ins": "inspect", "clients rot": "rotate-secret", "issue --format ": "opaque jwt cookie", "doctor --redis-mode s": "single sentinel",
		"clients create x --grant-types cl": "client_credentials", "clients delete w": "web", "revoke --client-id j": "job", "revoke --blo": "--block-for",
	} {
		bash := exec.CommandContext(t.Context(), "bash", append([]string{"-c", completing, "bash"}, strings.Split(typed, " ")...)...)
		bash.Env = u.with("PATH=" + filepath.Dir(site.Binary) + ":/usr/bin:/bin").env
		output, err := bash.CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Equal(t, want+"\n", string(output), typed)
	}
}
