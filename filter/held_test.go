package filter_test

import (
	"reflect"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// requireNothingHeld reads the worker's own fields, since a leak of one place would
// show in its behaviour only after thousands more.
func (r *rig) requireNothingHeld() {
	worker := reflect.ValueOf(r.worker).Elem()
	r.requireEmpty(worker, "waiting", "parked", "parkedBytes", "woken", "syncs.waiters", "syncs.link.inFlight", "draws.queue", "draws.byHash",
		"draws.link.inFlight", "admissions.places", "admissions.others", "admissions.bytes", "streams.open", "streams.ending", "lanes.outsideWaiters")
	for _, realm := range fieldAt(worker, "lanes.byRealm").Seq2() {
		lanes := []reflect.Value{fieldAt(realm, "usual"), fieldAt(realm, "jwts")}
		for _, signer := range fieldAt(realm, "signers").Seq2() {
			lanes = append(lanes, fieldAt(signer, "lane"))
		}
		for _, lane := range slices.DeleteFunc(lanes, reflect.Value.IsNil) {
			r.requireEmpty(lane.Elem(), "waiters", "byToken", "pending", "checks.queue", "checks.link.inFlight", "rechecks.queue", "rechecks.link.inFlight")
			for _, budget := range fieldAt(lane.Elem(), "budgets").Seq2() {
				r.requireEmpty(budget, "pending")
			}
		}
	}
}

func (r *rig) requireEmpty(holder reflect.Value, paths ...string) {
	for _, path := range paths {
		field := fieldAt(holder, path)
		isList := field.Kind() == reflect.Slice || field.Kind() == reflect.Map
		if !field.IsZero() && (!isList || field.Len() > 0) {
			require.Failf(r.t, "a leak", "the %s still holds %s", holder.Type(), path)
		}
	}
}

func fieldAt(value reflect.Value, path string) reflect.Value {
	for name := range strings.SplitSeq(path, ".") {
		value = value.FieldByName(name)
	}
	return value
}
