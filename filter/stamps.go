package filter

// stamps invalidates entries without visiting them.
//
// An event stamps its hash's slot with the number of the last call sent. An entry
// whose check is no newer than a stamp on one of its hashes may predate the event,
// even if the answer arrived after it.
type stamps struct {
	floor  callNumber // a stamp on every hash
	newest callNumber // of all stamps
	slots  [1 << 15]slot
}

// slot tells only its latest hash apart. So an entry costs a spare check only if one of
// its slots gets two events between two of its uses.
type slot struct {
	hash   uint64
	stamp  callNumber // on that hash
	others callNumber // on the rest
}

func (s *stamps) slotOf(hash uint64) *slot { return &s.slots[hash%uint64(len(s.slots))] }

func (s *stamps) stamp(hash uint64, lastCall callNumber) {
	slot := s.slotOf(hash)
	if slot.hash != hash {
		slot.hash, slot.others = hash, slot.stamp
	}
	slot.stamp, s.newest = lastCall, lastCall
}

func (s *stamps) stampAll(lastCall callNumber) { s.floor, s.newest = lastCall, lastCall }

// outdate reports whether an entry must be checked again. If not, no event so far concerns
// it, so it is as good as one from the last call: any later event's stamp is at least that.
func (s *stamps) outdate(e entry, lastCall callNumber) bool {
	asOf := e.asOf()
	if asOf > s.newest {
		return false
	}
	if asOf <= s.floor {
		return true
	}
	for hashes := e.dependencies(); len(hashes) > 0; hashes = hashes.rest() {
		if slot := s.slotOf(hashes.first()); asOf <= slot.others || asOf <= slot.stamp && slot.hash == hashes.first() {
			return true
		}
	}
	e.setAsOf(lastCall)
	return false
}
