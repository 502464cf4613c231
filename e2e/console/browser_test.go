// Package console_test uses the console in real Chromium, as its users do.
package console_test

import (
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/internal/stack"
)

var screenshots = flag.String("screenshots", "", "a folder to write pictures of each view to")

const (
	patience = 30 * time.Second
	pause    = 50 * time.Millisecond
)

// tab is a page in a browser of its own. The test fails if the page ever throws, logs an
// error, breaks its content security policy, or calls another origin.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu          sync.Mutex
	requests    []string
	faults      []string
	failedCalls []string // Chromium logs each as an error

	callsFail, breaksPolicy bool // by the test's own doing
}

func open(t *testing.T, address string) *tab {
	t.Helper()
	program, err := stack.Find("chromium")
	require.NoError(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.StartTimeout(time.Minute),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	browser, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)

	b := &tab{t: t, ctx: ctx}
	require.NoError(t, chromedp.Listen(ctx, b.hear))
	t.Cleanup(func() { b.audit(address) })
	b.resize(desktop)
	b.do(chromedp.Navigate(address))
	return b
}

func signIn(t *testing.T, address, key string) *tab {
	t.Helper()
	b := open(t, address)
	b.submit("Admin key", key)
	b.see("Sign out")
	return b
}

func (b *tab) hear(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL+e.Request.URLFragment)
	case *runtime.EventExceptionThrown:
		b.faults = append(b.faults, fmt.Sprint(e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		b.faults = append(b.faults, fmt.Sprint("console.", e.Type))
	case *log.EventEntryAdded:
		if e.Entry.Source == "network" && strings.Contains(e.Entry.URL, "/v1/") {
			b.failedCalls = append(b.failedCalls, e.Entry.URL+": "+e.Entry.Text)
		} else if e.Entry.Level == "error" {
			b.faults = append(b.faults, e.Entry.URL+": "+e.Entry.Text)
		}
	}
}

func (b *tab) audit(address string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.breaksPolicy {
		assert.Empty(b.t, b.faults)
	}
	if !b.callsFail {
		assert.Empty(b.t, b.failedCalls)
	}
	home, err := url.Parse(address)
	require.NoError(b.t, err)
	assert.NotEmpty(b.t, b.requests)
	for _, request := range b.requests {
		assert.True(b.t, strings.HasPrefix(request, "http://"+home.Host+"/"), "a request left the origin: %s", request)
	}
}

// addresses returns the page's address, and every one that it has called.
func (b *tab) addresses() string {
	here := eval[string](b, "location.href")
	b.mu.Lock()
	defer b.mu.Unlock()
	return here + " " + strings.Join(b.requests, " ")
}

type screen struct {
	name, scheme  string
	width, height int64
}

var (
	desktop = screen{"light", "light", 1280, 800}
	screens = []screen{{"dark", "dark", 1280, 800}, {"phone", "light", 360, 740}, desktop}
)

func (b *tab) resize(s screen) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(s.width, s.height))
	scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: s.scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: scheme})
	require.NoError(b.t, err)
}

// look checks that the page fits each screen, and takes its picture if asked to.
func (b *tab) look(name string) {
	b.t.Helper()
	for _, s := range screens {
		b.resize(s)
		assert.Empty(b.t, eval[[]string](b, `[...document.querySelectorAll("html, .card, dialog, dt, dd")]
			.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.innerText.slice(0, 80))`), "%s overflows on the %s screen", name, s.name)
		if *screenshots != "" {
			require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+s.name+".png"), run(b, chromedp.FullScreenshot(100)), 0o600))
		}
	}
}
