package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
)

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return result
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Steps(steps...))
}

// eval writes each argument into the script as JSON.
func eval[T any](b *tab, script string, args ...any) T {
	b.t.Helper()
	for i, arg := range args {
		args[i], _ = json.Marshal(arg)
	}
	return run(b, chromedp.Evaluate[T](fmt.Sprintf(script, args...), chromedp.EvalAwaitPromise))
}

func (b *tab) await(what string, done func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(pause) {
		if time.Now().After(deadline) {
			b.t.Fatalf("waited in vain for %s; the page says:\n%s", what, b.text("body"))
		}
	}
}

// text returns what the matching elements show, with each run of white space as one space.
func (b *tab) text(selector string) string {
	b.t.Helper()
	return strings.Join(strings.Fields(eval[string](b, `[...document.querySelectorAll(%s)].map((e) => e.innerText).join(" ")`, selector)), " ")
}

func (b *tab) count(selector string) int {
	b.t.Helper()
	return eval[int](b, `document.querySelectorAll(%s).length`, selector)
}

func (b *tab) see(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(text, func() bool { return strings.Contains(b.text("body"), text) })
	}
}

// press clicks, with the mouse, on the first control that has the name.
func (b *tab) press(name string) {
	b.t.Helper()
	var middle []float64
	b.await("a control named "+name, func() bool {
		middle = eval[[]float64](b, `[...document.querySelectorAll("a, button, summary strong")]
			.filter((e) => e.checkVisibility() && (e.ariaLabel ?? e.textContent) === %s).slice(0, 1)
			.flatMap((e) => (e.scrollIntoView({block: "center"}), e.getBoundingClientRect()))
			.flatMap((box) => [box.x + box.width / 2, box.y + box.height / 2])`, name)
		return len(middle) > 0
	})
	b.do(chromedp.MouseClickXY(middle[0], middle[1]))
}

// paste replaces the text of the field that has the label.
func (b *tab) paste(label, text string) {
	b.t.Helper()
	b.await("a field named "+label, func() bool {
		return eval[bool](b, `[...document.querySelectorAll("label")].filter((e) => e.textContent.startsWith(%s))
			.some(({control}) => (control.focus(), control.select(), true))`, label)
	})
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(b.t, err)
}

func (b *tab) submit(label, text string) {
	b.t.Helper()
	b.paste(label, text)
	b.do(chromedp.KeyEvent(kb.Enter))
}

// seeRevoked refreshes the list of revocations, which is written in the background, until it has the text.
func (b *tab) seeRevoked(text string) {
	b.t.Helper()
	b.press("Revocations")
	b.await(text, func() bool {
		b.press("Refresh")
		b.await("the list", func() bool { return !strings.Contains(b.text("main"), "Loading…") })
		return strings.Contains(b.text("main"), text)
	})
}

// answered waits until the page has had the answer to a call, and two frames to act on it.
func (b *tab) answered(address string) {
	b.t.Helper()
	b.await("the answer to "+address, func() bool {
		return eval[bool](b, `performance.getEntriesByType("resource").some((call) => call.name.includes(%s))`, address)
	})
	eval[float64](b, `new Promise(requestAnimationFrame).then(() => new Promise(requestAnimationFrame))`)
}
