package main

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	roundSize = 12_000

	// In each round.
	soakForgeries = 120
	soakHangUps   = 10
	soakRouted    = 400
)

// A round is about a second of traffic. Every Envoy gets the same.
type round struct {
	visits  []visit
	hangUps []visit // forgeries, which are sure to be paused
}

// A visit is one request.
type visit struct {
	*credential
	counted bool // as a distinct token; true of one visit for each
	routed  bool // to the route with a scope and a limit
	greedy  bool // so the limit may refuse it
}

func newRound(fresh, busy, revoked, greedy []*credential) (round, error) {
	if len(busy) == 0 {
		return round{}, errors.New("the service has stopped issuing tokens")
	}
	visits := make([]visit, 0, roundSize)
	for range soakHangUps + soakForgeries {
		forged, err := forgeToken()
		if err != nil {
			return round{}, err
		}
		visits = append(visits, visit{credential: &credential{AccessToken: forged}})
	}
	hangUps, visits := visits[:soakHangUps], visits[soakHangUps:]

	for _, t := range fresh {
		visits = append(visits, visit{credential: t, counted: true})
	}
	for _, t := range revoked {
		visits = append(visits, visit{credential: t}, visit{credential: t, routed: true})
	}
	for _, t := range greedy {
		for range 2 * soakLimit.rate.count {
			visits = append(visits, visit{credential: t, routed: true, greedy: true})
		}
	}
	// Until the busy tokens are many, a full share would take them to their limits.
	routed := min(soakRouted, len(busy)/busyRounds)
	for i := range roundSize - len(visits) {
		visits = append(visits, visit{credential: busy[rand.N(len(busy))], routed: i < routed}) //nolint:gosec // picks no secret
	}
	rand.Shuffle(len(visits), func(i, j int) { visits[i], visits[j] = visits[j], visits[i] })
	return round{visits, hangUps}, nil
}

func (v visit) appendRequest(b []byte) []byte {
	path := "/"
	if v.routed {
		path = routedPath
	}
	for _, part := range [...]string{"GET ", path, " HTTP/1.1\r\nHost: soak\r\nAuthorization: Bearer ", v.AccessToken, "\r\n\r\n"} {
		b = append(b, part...)
	}
	return b
}

// allows says whether an answer is right for a visit decided between two times. A 503 never is wrong.
func (v visit) allows(a answer, sent, received time.Time) bool {
	switch {
	case a.status == http.StatusServiceUnavailable:
		return true
	case a.status == http.StatusUnauthorized:
		return received.After(v.liveUntil)
	case sent.After(v.deadFrom):
		return false
	case v.routed && v.lacksScope:
		return a.status == http.StatusForbidden
	case a.status == http.StatusTooManyRequests:
		return v.greedy
	}
	// The filter's response callback adds the header.
	return a.status == http.StatusOK && a.announcesLimit == v.routed
}
