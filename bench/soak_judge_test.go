package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const (
	fullDuration = 30 * time.Minute
	fullRequests = 20_000_000
	fullRounds   = 1800
)

// memoryOf grows fast while warming up, then swings with a collector's cycle and leaks as told.
func memoryOf(leakPerRequest int) (samples []memorySample) {
	for i := range fullRounds {
		requests := (i + 1) * roundSize
		samples = append(samples, memorySample{requests, 100<<20 + min(i, 400)<<17 + i%7<<22 + leakPerRequest*requests})
	}
	return samples
}

func soundRecord() soakRecord {
	e := envoyRecord{
		name: "Envoy", memory: memoryOf(0),
		statuses: [600]int{200: 21_000_000, 401: 599_990, 503: 10}, tokens: 1_100_000,
		stats: map[string]uint64{
			filterCounter("hits"):                                 19_000_000,
			filterCounter("bloom_loads"):                          9,
			"http.gateway.downstream_cx_destroy_remote_active_rq": 18_000,
			"wasm.tokengate.vm_reload_success":                    0,
		},
	}
	for _, reason := range []string{"expired", "revoked", "unknown", "scope", "rate_limited"} {
		e.stats[filterCounter("refused_"+reason)] = 30_000
	}
	return soakRecord{elapsed: fullDuration, envoys: []envoyRecord{e}, service: processRecord{name: "service", memory: memoryOf(0)}, calls: 1_200_000}
}

func TestASoundSoakPasses(t *testing.T) {
	assert.NoError(t, missed(soundRecord().judge(fullDuration, fullRequests)))
}

func TestEachFaultFailsASoak(t *testing.T) {
	const trap = "[error][wasm] Function: proxy_on_tick failed: Uncaught RuntimeError: unreachable"
	for name, fault := range map[string]struct {
		spoil func(*soakRecord, *envoyRecord)
		want  string
	}{
		"Envoy leaks a byte":       {func(_ *soakRecord, e *envoyRecord) { e.memory = memoryOf(1) }, "Envoy: RSS"},
		"the service leaks a byte": {func(r *soakRecord, _ *envoyRecord) { r.service.memory = memoryOf(1) }, "service: RSS"},
		"no memory was sampled":    {func(_ *soakRecord, e *envoyRecord) { e.memory = nil }, "Envoy: RSS"},
		"the VM traps":             {func(_ *soakRecord, e *envoyRecord) { e.log = trap }, "no VM crash"},
		"the VM is reloaded":       {func(_ *soakRecord, e *envoyRecord) { e.stats["wasm.tokengate.vm_reload_success"]++ }, "no VM crash"},
		"Envoy exits":              {func(_ *soakRecord, e *envoyRecord) { e.exited = true }, "Envoy: no exit"},
		"the service exits":        {func(r *soakRecord, _ *envoyRecord) { r.service.exited = true }, "service: no exit"},
		"it ends early":            {func(r *soakRecord, _ *envoyRecord) { r.elapsed -= time.Second }, "Runs for"},
		"too few requests":         {func(_ *soakRecord, e *envoyRecord) { e.statuses[200] = 19_000_000 }, "20,000,000 requests"},
		"too few tokens":           {func(_ *soakRecord, e *envoyRecord) { e.tokens = 999_999 }, "distinct tokens"},
		"no Bloom reload":          {func(_ *soakRecord, e *envoyRecord) { e.stats[filterCounter("bloom_loads")] = 1 }, "bloom_loads"},
		"a wrong answer":           {func(_ *soakRecord, e *envoyRecord) { e.wrong++ }, "no wrong answer"},
		"many 503s":                {func(_ *soakRecord, e *envoyRecord) { e.statuses[503] = 30_000 }, "503s"},
		"many failed calls":        {func(r *soakRecord, _ *envoyRecord) { r.failedCalls = 2000 }, "failed logins"},
	} {
		r := soundRecord()
		fault.spoil(&r, &r.envoys[0])
		assert.ErrorContains(t, missed(r.judge(fullDuration, fullRequests)), fault.want, name)
	}
}

func TestAVisitAllowsOnlyItsRightAnswers(t *testing.T) {
	now := time.Now()
	live := &credential{liveUntil: now.Add(time.Minute), deadFrom: now.Add(2 * time.Minute)}
	unscoped := *live
	unscoped.lacksScope = true
	for name, test := range map[string]struct {
		visit visit
		want  []int
	}{
		"live":           {visit{credential: live}, []int{200, 503}},
		"dead":           {visit{credential: &credential{}}, []int{401, 503}},
		"expiring":       {visit{credential: &credential{deadFrom: live.deadFrom}}, []int{200, 401, 503}},
		"lacking scope":  {visit{credential: &unscoped, routed: true}, []int{403, 503}},
		"within a limit": {visit{credential: live, routed: true}, []int{200, 503}},
		"greedy":         {visit{credential: live, routed: true, greedy: true}, []int{200, 429, 503}},
	} {
		var allowed []int
		for _, status := range []int{200, 401, 403, 429, 503, 504} {
			if test.visit.allows(answer{status: status, announcesLimit: test.visit.routed}, now, now) {
				allowed = append(allowed, status)
			}
		}
		assert.Equal(t, test.want, allowed, name)
	}
	assert.False(t, visit{credential: live, routed: true}.allows(answer{status: 200}, now, now), "no RateLimit header")
}
