package filter

import (
	"strings"

	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
)

type request struct {
	id       RequestID
	arrived  Instant
	lastCall callNumber // any call with a higher number was sent after it arrived
	policy   *policy
	origin   string // if it is an allowed one
	isStream bool

	anonymous  bool // its credentials are not read
	byCookie   bool
	candidates []candidate
	unfound    reason.Reason // why there is no candidate
	addresses  []addressKey  // one for each limit per address

	// How far the decision has come.
	patientFrom Instant // its arrival, or the end of a wait for a provider
	drawingFrom Instant // when it first waited for its next limit
	places      int     // that it has in queues
	missed      bool    // it has waited for a check
	lapsed      bool    // it has been counted as waiting for a lease
	paid        int     // limits charged so far
	drawing     bool    // it waits for the next
	draw        *draw   // the one that it has yet to join
	quota       quota
	refusal     reason.Reason // the first; in shadow mode the decision goes on
}

// candidate is a token that a request presents. There is just one, unless the
// request has several session cookies.
type candidate struct {
	token   string
	subject token.SubjectTag // set where there are several, unless it is an outside token

	request *request // set once it waits
	parked  bool

	// What its latest wait or judgement brought.
	answer  entry
	refusal reason.Reason
	ground  ground
	next    step
}

// read returns a request in memory that the next one reuses.
func (w *Worker) read(id RequestID, h *Headers, now Instant) *request {
	r := &w.current
	*r = request{candidates: w.candidates[:0], addresses: r.addresses[:0]}
	r.id, r.arrived, r.patientFrom, r.lastCall = id, now, now, w.lastCall
	if len(w.config.patterns) == 0 {
		r.policy = w.config.policies[0]
	} else if routes, ok := w.routes.Match(&h.target); ok {
		r.policy = w.config.policyOf(routes)
	}
	if r.policy == nil {
		r.policy, r.refusal = w.config.ambiguous, reason.AmbiguousRoute
	}
	r.origin = h.allowedOrigin()
	r.isStream = h.upgrade || h.target.Method == "CONNECT" || isStreamType(h.contentType)
	r.anonymous = r.policy.auth == none || r.origin != "" && h.isPreflight()
	h.takeCredentials(r)

	if r.policy.addressLimits > 0 {
		source := h.source()
		for _, l := range r.policy.limits[:r.policy.addressLimits] {
			r.addresses = append(r.addresses, keyOf(clientAddress(source, h.forwardedFor, l.trustedHops)))
		}
	}
	return r
}

const maxSpareRequests = 256

// detach returns a copy that may outlive the request's headers.
func (w *Worker) detach(r *request) *request {
	kept := w.spareRequests.take()
	candidates, addresses := kept.candidates[:0], kept.addresses[:0]
	candidates, addresses = append(candidates, r.candidates...), append(addresses, r.addresses...)
	*kept = *r
	kept.candidates, kept.addresses = candidates, addresses
	for i := range candidates {
		c := &candidates[i]
		c.token, c.request = strings.Clone(c.token), kept
		w.parkedBytes += len(c.token)
	}
	return kept
}

// retire takes a request that waits no more. It is reused once no queue points to it.
func (w *Worker) retire(r *request) {
	if r.places > 0 {
		return
	}
	for i := range r.candidates {
		w.parkedBytes -= len(r.candidates[i].token)
	}
	clear(r.candidates)
	w.spareRequests.keep(r, maxSpareRequests)
}
