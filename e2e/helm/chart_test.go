package helm

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChartPassesStrictLint(t *testing.T) {
	for _, variant := range variants {
		output, err := helm(t, slices.Concat([]string{"lint", "--strict", chart}, values("least"), values(variant))...)
		assert.NoError(t, err, "%s: %s", variant, output)
	}
}

func TestMistakesInValuesAreNamed(t *testing.T) {
	for set, want := range map[string]string{
		"image.repository=":  "image.repository is required",
		"redis.url=":         "redis.url is required",
		"replicaCount=3":     "replicaCount",
		"tls.public=x":       "public",
		"redis.mode=replica": "/redis/mode",
		"cacheRedis.acks=1":  "/cacheRedis/acks",

		"redis.password=hunter2":                                           "/redis/password",
		"redis.url=redis://:hunter2@redis":                                 "must not hold a password",
		"cacheRedis.url=redis://u:hunter2/@redis":                          "must not hold a password",
		"issuers[0].name=a,issuers[0].introspection.client_secret=hunter2": "client_secret",
		"issuers[0].name=a,issuers[0].audiences=api":                       "audiences",
		"issuers[0].name=a,issuers[0].audience=1234567890123456789":        "/issuers/0/audience",
		"networkPolicy.admin[0].namespaceSelector.matchLabel.a=b":          "matchLabel",
	} {
		output, err := template(t, "--set", set)
		require.Error(t, err, set)
		assert.Contains(t, output, want)
		assert.NotContains(t, output, "hunter2")
	}
}

func TestPrivatePortsAreClosedToAllButThoseNamed(t *testing.T) {
	policy := render(t).objects["NetworkPolicy"].Get("spec")
	assert.JSONEq(t, `["Ingress"]`, policy.Get("policyTypes").Raw)
	assert.JSONEq(t, `[{"ports": [{"protocol": "TCP", "port": 8081}], "from": [{"namespaceSelector": {}}]}]`, policy.Get("ingress").Raw)

	rules := render(t, values("placed")...).objects["NetworkPolicy"].Get("spec.ingress")
	assert.Contains(t, rules.Get("#(ports.0.port==8082).from").Raw, "monitoring")
	assert.Contains(t, rules.Get("#(ports.0.port==8083).from").Raw, "ingressgateway")

	assert.Empty(t, render(t, "--set-json", "networkPolicy.oauth=[]").objects["NetworkPolicy"].Get("spec.ingress").Array())
}

func TestServiceNamesEachPortsProtocol(t *testing.T) {
	service := render(t, "--set", "tls.filter=certificate").objects["Service"]
	assert.Equal(t, "tokengate", service.Get("metadata.name").String())
	assert.JSONEq(t, `[
		{"name": "http-admin", "port": 8082, "targetPort": "admin"},
		{"name": "https-filter", "port": 8083, "targetPort": "filter"},
		{"name": "http-oauth", "port": 8081, "targetPort": "oauth"}
	]`, service.Get("spec.ports").Raw)
}

func TestEverySelectorFindsThePods(t *testing.T) {
	r := render(t, values("placed")...)
	for kind, path := range map[string]string{
		"Service": "spec.selector", "NetworkPolicy": "spec.podSelector.matchLabels", "PodDisruptionBudget": "spec.selector.matchLabels",
	} {
		selector := r.objects[kind].Get(path).Value()
		require.NotEmpty(t, selector, kind)
		assert.Subset(t, r.pod().Get("metadata.labels").Value(), selector, kind)
	}
}

func TestChangedSettingsReplaceThePods(t *testing.T) {
	assert.NotEqual(t, render(t).pod().Value(), render(t, "--set", "lease=1s").pod().Value())
}
