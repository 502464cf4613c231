package storetest

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

// The manual's key pattern is for the default namespace. Some tests add to the name of ours.
const (
	documentedKeys = "~auth:token:prod:*"
	testKeys       = "~" + Namespace + ":* ~" + Namespace + "s:*"
)

// LeastRights returns the ACL rules in docs/redis.md, so that the two cannot drift apart.
func LeastRights(tb testing.TB) *redisgroup.ACL {
	tb.Helper()
	page := readPage(tb, "docs/redis.md")
	rulesOf := func(user string) string {
		command := regexp.MustCompile(`ACL SETUSER ` + user + ` on '>PASSWORD' ((?:.*\\\n)*.*)`).FindStringSubmatch(page)
		require.NotNil(tb, command, "the manual has no rules for %s", user)
		return strings.Join(strings.Fields(strings.NewReplacer(`\`, "", "'", "").Replace(command[1])), " ")
	}
	data := rulesOf(redisgroup.User)
	require.Contains(tb, data, documentedKeys)
	return &redisgroup.ACL{Data: strings.Replace(data, documentedKeys, testKeys, 1), Sentinel: rulesOf(redisgroup.SentinelUser)}
}

// readPage looks upwards from the package under test.
func readPage(tb testing.TB, name string) string {
	tb.Helper()
	dir, err := os.Getwd()
	require.NoError(tb, err)
	for {
		page, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil {
			return string(page)
		}
		require.NotEqual(tb, dir, filepath.Dir(dir), "no folder above holds %s", name)
		dir = filepath.Dir(dir)
	}
}

// checkRights fails the test if a node has denied a user anything but a login.
func (r *Redis) checkRights(tb testing.TB) {
	tb.Helper()
	for _, node := range slices.Concat(r.Group.Nodes, r.Group.Sentinels) {
		if !node.Up() {
			continue
		}
		denials, err := node.Client.ACLLog(context.WithoutCancel(tb.Context()), 100).Result()
		assert.NoError(tb, err)
		for _, denial := range denials {
			if denial.Reason != "auth" {
				tb.Errorf("%s denied %s the %s %s", node.Name, denial.Username, denial.Reason, denial.Object)
			}
		}
	}
}
