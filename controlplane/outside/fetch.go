package outside

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/reason"
)

const (
	// TendEvery is how often each replica must call TendKeys.
	TendEvery = 250 * time.Millisecond
	// coolDown parts the fetches that unknown keys set off, which anyone can make up.
	coolDown = 5 * time.Second
	// keylessRetry parts the fetches of an issuer whose tokens all wait for one.
	keylessRetry = time.Second
)

var errNoSuchKey = &provider.Refusal{Reason: reason.Invalid, Hint: "no key in the issuer's JWKS fits the signature"}

// TendKeys starts the fetches that are due. It does not wait for them.
func (s *Service) TendKeys(ctx context.Context) error {
	for _, is := range where(s.issuers, func(is *issuer) bool { return is.provider.HasKeys() }) {
		set, err := s.readKeySet(ctx, is)
		if err == nil && set.isDue(is) {
			err = s.startFetch(ctx, is, set, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (set *keySet) isDue(is *issuer) bool {
	rest := is.Recheck - TendEvery
	switch {
	case set.view == noKeys:
		rest = keylessRetry
	case set.state.Failed:
		rest = min(rest, coolDown)
	}
	return !set.state.Fetching && !within(set.state.TriedUnixMs, rest)
}

// within is false for a time that is far ahead too, so that a clock which was wrong stalls nothing.
func within(unixMs int64, span time.Duration) bool {
	return time.Since(time.UnixMilli(unixMs)).Abs() < span
}

// seekKey deals with a signature that no key fits. It returns nil if newer keys are on their way.
func (s *Service) seekKey(ctx context.Context, is *issuer, set *keySet, t *ticket) error {
	var failure string
	if set.state.Failed {
		failure = strconv.FormatInt(set.state.TriedUnixMs, 36)
	}
	switch {
	case t.sawFail(failure):
		return OutageError(reason.IssuerDown)
	case set.state.Fetching:
		return nil
	case set.view == noKeys && set.isDue(is):
		return s.startFetch(ctx, is, set, false)
	case set.view != noKeys && !within(set.state.DemandedUnixMs, coolDown):
		return s.startFetch(ctx, is, set, true)
	case set.state.Failed:
		return OutageError(reason.IssuerDown)
	case set.view == noKeys: // what is stored cannot be used, and a fetch is soon due
		return nil
	}
	return errNoSuchKey
}

// startFetch does nothing if another replica gets there first.
func (s *Service) startFetch(ctx context.Context, is *issuer, set *keySet, demanded bool) error {
	before := *set
	set.state.Fetching = true
	claim, err := s.store.ClaimFetch(ctx, is.keySetID, before.state)
	if claim != nil {
		s.background.Go(func() { s.fetch(is, claim, before, demanded) })
	}
	return err
}

func (s *Service) fetch(is *issuer, claim *store.Fetch, before keySet, demanded bool) {
	var fetched *keyView
	var err error
	began := time.Now()
	if !s.underClaim(claim, func(ctx context.Context) { fetched, err = s.download(ctx, is) }) {
		return
	}
	is.fetches.observe(began, err)
	status := &record.KeyStatus{
		Edition: before.state.Edition, TriedUnixMs: time.Now().UnixMilli(), Failed: err != nil, DemandedUnixMs: before.state.DemandedUnixMs,
	}
	if demanded {
		status.DemandedUnixMs = status.TriedUnixMs
	}
	if err != nil {
		is.log.warn("cannot fetch the issuer's keys; any last good ones stay in use", "error", err)
		if held := is.heldKeys(); held.edition > status.Edition {
			fetched = held // Redis has lost them, and a replica that starts now has none
		}
	}
	var sealed []byte
	var withdrawn []store.Mark
	if fetched != nil {
		status.Edition, sealed, withdrawn = fetched.edition, fetched.sealed, before.withdrawnBy(is, fetched)
	}
	if err := claim.Finish(s.lifetime, status, sealed, withdrawn, keyLife); err != nil {
		is.log.warn("cannot store the issuer's keys", "error", err)
	}
}

func (s *Service) download(ctx context.Context, is *issuer) (*keyView, error) {
	edition := max(time.Now().UnixMilli(), is.keys.Load().edition+1)
	document, err := is.provider.FetchKeys(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := provider.ParseKeys(document)
	if err != nil {
		return nil, err
	}
	return &keyView{edition, keys, s.ring.Seal(is.keyLabel(edition), document)}, nil
}

// withdrawnBy returns the marks of the keys that the next set lacks. If there is no telling
// what other replicas have trusted, it returns the whole issuer's.
func (set *keySet) withdrawnBy(is *issuer, next *keyView) (marks []store.Mark) {
	if set.view == noKeys || set.state.Edition == 0 {
		return []store.Mark{is.mark}
	}
	kept := next.keys.Thumbprints()
	for _, thumbprint := range set.view.keys.Thumbprints() {
		if !slices.Contains(kept, thumbprint) {
			marks = append(marks, is.markOf(byKey, thumbprint))
		}
	}
	return marks
}
