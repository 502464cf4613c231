package filter

// admission is an admitted request, for as long as the worker has a part in it: until
// its response starts or, if it is a stream, to its end.
type admission struct {
	id     RequestID
	policy *policy
	origin string
	quota  quota
	proof  entry // its token's, less the identity; empty if it is anonymous

	responded bool
	stream    // set once it is known to be one
}

// admissions finds admissions by id. Nearly every request passes through it, so it
// reuses its records, and keeps out of a map all but the few whose place is taken.
type admissions struct {
	places [1024]*admission // ids are consecutive
	others map[RequestID]*admission
	bytes  int // of the others
	spare  spares[admission]
}

const (
	maxSpareAdmissions = 1024
	// maxAdmissionBytes bounds the requests in progress and the open streams.
	maxAdmissionBytes = 128 << 20
	admissionOverhead = 256 // the record, and its share of the map and the queues
)

func (a *admission) size() int { return admissionOverhead + cap(a.proof) }

func (t *admissions) place(id RequestID) **admission { return &t.places[id%RequestID(len(t.places))] }

// add returns a record whose other fields are left from an earlier use, or nil if there is no room.
func (t *admissions) add(id RequestID) *admission {
	place := t.place(id)
	if old := *place; old != nil {
		if t.bytes >= maxAdmissionBytes {
			return nil
		}
		t.others[old.id], t.bytes = old, t.bytes+old.size()
	}
	a := t.spare.take()
	a.id, *place = id, a
	return a
}

func (t *admissions) find(id RequestID) *admission {
	if a := *t.place(id); a != nil && a.id == id {
		return a
	}
	if len(t.others) == 0 {
		return nil
	}
	return t.others[id]
}

func (t *admissions) remove(a *admission, reusable bool) {
	if place := t.place(a.id); *place == a {
		*place = nil
	} else {
		delete(t.others, a.id)
		t.bytes -= a.size()
	}
	if reusable {
		t.spare.keep(a, maxSpareAdmissions)
	}
}

// follow keeps what an admitted request's response will need. It reports false if there is no room.
func (w *Worker) follow(r *request, live entry) bool {
	if r.quota.isAmple() {
		r.quota.terms = nil // the headers cost more than the limit does
	}
	if live == nil && r.quota.terms == nil {
		return true
	}
	a := w.admissions.add(r.id)
	if a == nil {
		return false
	}
	a.policy, a.origin, a.quota, a.responded, a.proof = r.policy, r.origin, r.quota, false, a.proof[:0]
	if live == nil {
		return true
	}
	a.proof = append(a.proof, live.withoutIdentity()...)
	if r.isStream {
		w.watch(a)
	}
	return true
}

// Responder is the response to a request, while its headers can be changed.
type Responder interface {
	// ContentType is valid until the next call.
	ContentType() string
	Append(name string, value []byte)
}

// Respond takes the start of a response, and reports whether the request was this
// worker's concern. If it was still waiting, Envoy has answered it, on a timeout for
// instance, and it will get no verdict: a second reply could crash the process.
func (w *Worker) Respond(id RequestID, response Responder, hasBody bool) bool {
	a := w.admissions.find(id)
	if a == nil {
		delete(w.waiting, id)
		return false
	}
	if a.quota.terms != nil {
		w.scratch = append(w.scratch[:0], a.quota.terms.description...)
		response.Append(policyHeader, w.scratch)
		w.scratch = a.quota.appendTo(w.scratch[:0])
		response.Append(quotaHeader, w.scratch)
	}
	a.responded = true
	switch {
	case a.watched && hasBody:
	case hasBody && len(a.proof) > 0 && isStreamType(response.ContentType()):
		w.watch(a)
	default:
		w.release(a)
	}
	return true
}

// Finish forgets a request that has ended, or whose client has left.
func (w *Worker) Finish(id RequestID) {
	if a := w.admissions.find(id); a != nil {
		w.release(a)
	} else if len(w.waiting) > 0 {
		delete(w.waiting, id)
	}
}

func (w *Worker) release(a *admission) {
	reusable := !a.wasQueued
	if a.watched {
		w.unwatch(a)
	}
	w.admissions.remove(a, reusable)
}
