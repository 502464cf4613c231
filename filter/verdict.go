package filter

import "github.com/tokengate/tokengate/shared/reason"

// Verdict is the decision on a request. It is valid until the Worker's next method call.
type Verdict struct {
	Refusal reason.Reason // None admits
	// Shadowed is the refusal that an admitted request was spared by shadow mode.
	Shadowed reason.Reason

	identity Identity
	policy   *policy
	origin   string
	quota    quota
}

// Headers yields each identity header that the upstream should get.
func (v *Verdict) Headers(yield func(name string, value []byte) bool) {
	if v.identity == nil {
		return
	}
	for _, h := range v.policy.headers {
		if value := v.identity.value(h.column); len(value) > 0 && !yield(h.name, value) {
			return
		}
	}
}

// ground is what a candidate's judgement rests on. It is counted only if that
// judgement becomes the verdict, so a request counts once however many it has.
type ground uint8

const (
	byRule ground = iota
	byGrace
	byBloom
	byMemory
)

var groundCounters = [...]Counter{byGrace: GraceAdmissions, byBloom: BloomRefusals, byMemory: RememberedRefusals}

// conclude turns a finished decision into its verdict.
func (w *Worker) conclude(r *request, who authentication) *Verdict {
	v := &w.verdict
	*v = Verdict{policy: r.policy, origin: r.origin, quota: r.quota}
	refused := r.refusal != reason.None && !r.policy.shadow
	if who.ground != byRule && (who.live == nil || !refused) {
		w.Counters.Add(groundCounters[who.ground])
	}
	if refused {
		v.Refusal = r.refusal
		w.Counters.Add(Refusals(r.refusal))
		return v
	}

	if r.policy.shadow {
		if v.Shadowed = r.refusal; v.Shadowed != reason.None {
			w.Counters.Add(ShadowRefusals(r.refusal))
		}
	} else if !w.follow(r, who.live) {
		r.refusal = reason.Overloaded
		return w.conclude(r, authentication{})
	}
	if who.live != nil {
		v.identity = who.live.identity()
		if !r.missed {
			w.Counters.Add(Hits)
		}
	}
	return v
}
