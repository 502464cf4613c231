package traffic

import (
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/tokengate/tokengate/chaos/history"
	format "github.com/tokengate/tokengate/shared/token"
)

// recent is how many tokens get most of the requests: those of the last few seconds.
const recent = 128

type token struct {
	history.Token
	text string
}

// pool is every token that was issued, live or dead.
type pool struct {
	mu     sync.Mutex
	tokens []*token
}

func (p *pool) add(t *token) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tokens = append(p.tokens, t)
}

func (p *pool) pick(random *rand.Rand) *token {
	p.mu.Lock()
	tokens := p.tokens
	p.mu.Unlock()

	share := random.IntN(100)
	if share == 0 || len(tokens) == 0 {
		return invent(random)
	}
	if share < 85 {
		tokens = tokens[max(0, len(tokens)-recent):]
	}
	picked := tokens[random.IntN(len(tokens))]
	if share < 3 {
		return picked.tampered(random)
	}
	return picked
}

// invent returns a well-formed token of no session.
func invent(random *rand.Rand) *token {
	t := format.Token{Expiry: time.Now().Add(time.Hour).UnixMilli()}
	for i := range t.Session.Subject {
		t.Session.Subject[i] = byte(random.Uint32())
	}
	return &token{history.Token{Name: "an invented token"}, t.String()}
}

// tampered returns a well-formed token of the same session.
func (t *token) tampered(random *rand.Rand) *token {
	forged := &token{Name: "a tampered copy of " + t.Name}
	if t.JWT {
		signature := strings.LastIndexByte(t.text, '.') + 1
		forged.text = t.text[:signature] + strings.Repeat("A", len(t.text)-signature)
		return forged
	}
	parsed, _ := format.Parse(t.text) // if it is damaged, its own uses will show that
	parsed.Random[random.IntN(len(parsed.Random))] ^= 1
	forged.text = parsed.String()
	return forged
}
