//go:build wasm

// Package adapter runs the decision core in a Proxy-Wasm host. It translates and
// decides nothing; what it knows is how to keep Envoy and the SDK out of trouble.
package adapter

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"os"
	"runtime"

	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm"
	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm/types"

	"github.com/tokengate/tokengate/filter"
)

const (
	tickMilliseconds = 5
	// maxActions bounds the replies, resumes and ended streams of one callback. Envoy runs them
	// nested, and some 300 overflow the VM's stack.
	maxActions = 64
)

// plugin is a root context: one configuration on one thread. Every call starts
// here, because one is shared by many streams and must outlive any of them.
type plugin struct {
	types.DefaultPluginContext

	id      uint32
	config  *filter.Config
	metrics metrics
	clock   filter.Clock

	// Made at the first request. Envoy also configures a throwaway VM and one on
	// its main thread, and those should hold no memory and make no calls.
	worker *filter.Worker
	queue  uint32 // the only way for a stream to get its root context called

	headers *filter.Headers // reused by each request

	ticking bool
	waking  bool
	logged  map[string]logged // by path
}

// NewPlugin returns a root context.
func NewPlugin(id uint32) types.PluginContext {
	p := &plugin{id: id, logged: map[string]logged{}}
	plugins = append(plugins, p)
	return p
}

// OnPluginStart rejects a bad configuration, naming each mistake.
func (p *plugin) OnPluginStart(int) types.OnPluginStartStatus {
	text, err := proxywasm.GetPluginConfiguration()
	if err != nil && !errors.Is(err, types.ErrorStatusNotFound) {
		proxywasm.LogCriticalf("tokengate: cannot read the configuration: %v", err)
		return types.OnPluginStartStatusFailed
	}
	var mistakes []error
	p.config, mistakes = filter.ParseConfig(text, os.Getenv)
	for _, mistake := range mistakes {
		proxywasm.LogCriticalf("tokengate: bad configuration: %v", mistake)
	}
	if len(mistakes) > 0 {
		return types.OnPluginStartStatusFailed
	}
	p.metrics.define()
	return types.OnPluginStartStatusOK
}

func (p *plugin) now() filter.Instant { return p.clock.Instant(readClocks()) }

// activate prepares for a request, and keeps the timers running.
func (p *plugin) activate() {
	if p.ticking {
		return
	}
	if p.worker == nil {
		p.worker = filter.NewWorker(p.config, random())
		p.worker.Name(random(), nodeID(), p.now())
		p.headers = filter.NewHeaders(p.config, sourceAddress)
		// Queue names are shared by all threads, and the last to register one owns it.
		var err error
		p.queue, err = proxywasm.RegisterSharedQueue("tokengate." + rand.Text())
		report("register a queue", err)
	}
	p.setTicking(true)
}

// nodeID is empty unless Envoy was given one.
func nodeID() []byte {
	id, _ := proxywasm.GetProperty([]string{"xds", "node", "id"})
	return id
}

func random() uint64 {
	var raw [8]byte
	rand.Read(raw[:])
	return binary.LittleEndian.Uint64(raw[:])
}

func (p *plugin) setTicking(on bool) {
	var period uint32
	if p.ticking = on; on {
		period = tickMilliseconds
	}
	report("set the timer", proxywasm.SetTickPeriodMilliSeconds(period))
}

// wake has work called soon. Requests that arrive until then share its calls.
func (p *plugin) wake() {
	if !p.waking {
		p.waking = true
		report("wake the root context", proxywasm.EnqueueSharedQueue(p.queue, []byte{0}))
	}
}

// OnQueueReady answers wake.
func (p *plugin) OnQueueReady(uint32) {
	_, err := proxywasm.DequeueSharedQueue(p.queue)
	report("read the queue", err)
	p.waking = false
	p.work()
}

// OnTick drives the worker's timers until it falls idle.
func (p *plugin) OnTick() {
	p.work()
	now := p.now()
	p.metrics.flush(p.worker)
	p.metrics.sample(p.worker, now)
	if p.worker.Idle(now) {
		p.setTicking(false)
	}
	// The collector's goroutines run only when given a turn; without one the heap grows.
	runtime.Gosched()
}

// work settles what has been decided, then sends what is due.
func (p *plugin) work() {
	now := p.now()
	actions := 0
	for ; actions < maxActions; actions++ {
		id, verdict := p.worker.NextVerdict(now)
		if verdict == nil {
			break
		}
		p.settle(id, verdict)
	}
	if actions == maxActions {
		p.wake()
	}
	for call := p.worker.NextCall(now); call != nil; call = p.worker.NextCall(now) {
		p.send(call, now)
	}
}

// report logs the failure of a host call that cannot fail in a sound host.
func report(action string, err error) {
	if err != nil {
		proxywasm.LogErrorf("tokengate: cannot %s: %v", action, err)
	}
}
