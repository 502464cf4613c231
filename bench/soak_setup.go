package main

import (
	"context"
	"fmt"

	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

// Only a greedy client reaches this limit. It is low enough to be announced in every answer.
var soakLimit = limit{per: "subject", rate: rate{count: 20, period: "1m"}}

func (s *soak) start(ctx context.Context, l *lab) (err error) {
	if s.service, err = l.startTokengate(ctx); err != nil {
		return err
	}
	s.churn = &churn{tokengate: s.service}
	if err := s.churn.fillMemory(ctx); err != nil {
		return fmt.Errorf("fill the service's memory of revocations: %w", err)
	}

	// Envoy answers by itself, so nothing need listen here.
	if l.upstream, err = stack.FreeAddr(); err != nil {
		return err
	}
	routed := *s.service.setup
	routed.envoy.Config.Edit = func(bootstrap object) {
		route := fmt.Sprintf(`{"prefix":"/api/v1/orders","scopes":[%q],%s}`, routedScope, soakLimit.setting())
		addSettings([]string{`"routes":[` + route + `]`})(bootstrap)
		answerDirectly(bootstrap)
	}
	for _, l.envoy = range s.programs {
		g, err := l.startGateway(ctx, &routed)
		if err != nil {
			return fmt.Errorf("%s: %w", l.envoy, err)
		}
		s.drivers = append(s.drivers, &driver{gateway: g, program: l.envoy})
		s.record.envoys = append(s.record.envoys, envoyRecord{name: l.envoy})
	}
	s.record.service.name = "The service"
	return nil
}

// answerDirectly is the cheapest upstream. Its answers still pass through the filter.
func answerDirectly(bootstrap object) {
	host := envoy.ConnectionManager(bootstrap)["route_config"].(object)["virtual_hosts"].([]any)[0].(object)
	host["routes"] = []any{object{
		"match":           object{"prefix": "/"},
		"direct_response": object{"status": 200, "body": object{"inline_string": "ok"}},
	}}
}
