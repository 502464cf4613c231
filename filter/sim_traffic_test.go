package filter_test

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/token"
)

// visitor is a request, and what its client and upstream have done so far.
type visitor struct {
	*asking
	proxy        *proxy
	path, source string
	grants       []*grant
	promised     []grant        // those, as they stood when it arrived
	began        filter.Instant // by the true time
	streamsSince filter.Instant // zero unless the worker can know it for a stream
	judged, gone bool
}

// floodedProxy is under a flood throughout, so that its Bloom filter decides.
func (s *simulation) floodedProxy() *proxy { return s.proxies[0] }

func (s *simulation) sendTraffic() {
	for range s.random.IntN(2 + len(s.proxies)/50) {
		g := s.recentGrant()
		p, grants := pick(s, g.homes[:2]...), []*grant{g}
		if s.oneIn(10) {
			p = pick(s, s.proxies...)
		}
		for len(grants) < 4 && s.oneIn(5) {
			grants = append(grants, pick(s, s.recentGrant(), s.recentGrant(), s.forgery()))
		}
		s.visit(p, pick(s, "/", "/", "/", "/open", "/maybe", "/phantom", "/trial", "/paid", "/PAID"), grants...)
	}
	if s.oneIn(2) {
		s.visit(s.floodedProxy(), "/", s.forgery())
	}
	if s.oneIn(20) {
		s.visit(s.floodedProxy(), "/", pick(s, s.grants[max(len(s.grants)-30, 0):]...))
	}
	if s.oneIn(30) {
		s.visit(pick(s, s.proxies...), pick(s, "/", "/maybe"), pick(s, nil, []*grant{s.forgery()}, []*grant{{text: "no.such.jwt"}})...)
	}
}

func (s *simulation) forgery() *grant {
	s.kind = token.Opaque
	return &grant{text: s.forge()}
}

// probe presents a token wherever it is at home, at a moment when a promise starts to hold.
func (s *simulation) probe(g *grant) {
	s.after(0, func() {
		for _, p := range g.homes {
			s.visit(p, "/", g)
		}
	})
}

func (s *simulation) visit(p *proxy, path string, grants ...*grant) {
	if !s.before(trafficEnd) {
		return
	}
	p.handle(func() {
		p.source = pick(s, "192.0.2.1:1", "192.0.2.1:1", "192.0.2.1:1", "192.0.2.2:1")
		v := &visitor{proxy: p, path: path, source: p.source, grants: grants, began: s.now}
		fields, texts := []string{":path", path}, []string{}
		for _, g := range grants {
			v.promised, texts = append(v.promised, *g), append(texts, g.text)
		}
		if len(texts) == 1 && !s.oneIn(5) {
			fields = append(fields, "authorization", "Bearer "+texts[0])
		} else {
			fields = append(fields, "cookie", "sid="+strings.Join(texts, "; sid="))
		}
		if s.oneIn(10) {
			v.streamsSince, fields = max(s.now, 1), append(fields, "content-type", "application/grpc")
		}
		s.seen["requests"]++
		if slices.ContainsFunc(grants, func(g *grant) bool { return g.endedAt != 0 }) {
			s.seen["asked after a revoke"]++
		}
		p.visitors = append(p.visitors, v)
		if v.asking = p.send(fields...); v.outcome != waiting {
			s.judge(v)
		} else if s.oneIn(10) {
			p.later(s.upTo(40*time.Millisecond), func() { s.leave(v) })
		}
	})
}

// serveUpstream has an admitted request answered, at once or as a stream, or not at all.
func (s *simulation) serveUpstream(v *visitor) {
	contentType, life := "text/plain", 50*time.Millisecond
	if v.streamsSince != 0 || s.oneIn(10) {
		contentType, life = "text/event-stream", 3*time.Second
	}
	v.proxy.later(s.upTo(life), func() { s.leave(v) })
	v.proxy.later(s.upTo(life/2), func() {
		if v.gone || v.ended != "" {
			return
		}
		if v.proxy.respond(v.asking, contentType); contentType != "text/plain" {
			v.streamsSince = cmp.Or(v.streamsSince, s.now)
		}
	})
}

func (s *simulation) leave(v *visitor) {
	switch {
	case v.gone:
		return
	case !v.judged:
		s.seen["left while waiting"]++
	case v.ended == "":
		s.judgeStream(v)
	}
	v.gone = true
	v.proxy.worker.Finish(v.id)
}
