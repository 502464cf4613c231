package relay

import (
	"math/rand/v2"
	"time"
)

// Callers picks connections by the first bytes that were sent on them.
type Callers func(greeting []byte) bool

// Everyone picks all connections.
func Everyone([]byte) bool { return true }

// Effect holds some data for as long as it likes, and then passes it or ends its connection.
type Effect func(reply bool, healed <-chan struct{}) (pass bool)

type harm struct {
	callers Callers
	effect  Effect
	healed  chan struct{}
}

// Harm applies an effect to some connections, open or future, in place of any other.
func (r *Relay) Harm(callers Callers, effect Effect) {
	r.replace(&harm{callers, effect, make(chan struct{})})
}

// Heal ends the harm.
func (r *Relay) Heal() { r.replace(nil) }

func (r *Relay) replace(next *harm) {
	if last := r.harm.Swap(next); last != nil {
		close(last.healed)
	}
}

// Cut is a partition: nothing arrives until it heals, and then everything does.
func Cut(_ bool, healed <-chan struct{}) bool {
	<-healed
	return true
}

// Delay holds data in each direction for up to the longest.
func Delay(longest time.Duration) Effect {
	return func(_ bool, healed <-chan struct{}) bool {
		select {
		case <-time.After(rand.N(longest)):
		case <-healed:
		}
		return true
	}
}

// Lose drops a connection in place of that share of its data. Half the time that the
// data is a reply, the caller hears nothing of it until the link heals.
func Lose(share float64) Effect {
	return func(reply bool, healed <-chan struct{}) bool {
		lost := rand.Float64() < share
		if lost && reply && rand.N(2) == 0 {
			<-healed
		}
		return !lost
	}
}
