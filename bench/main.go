// Bench measures tokengate beside the usual ways of checking tokens in Envoy,
// and prints a Markdown report. Run it with `make bench`, on a quiet Linux machine.
//
// The set-ups take turns, round after round, so that they meet the same noise.
// Compare figures within one report, never across two. A missed target is only
// reported, but a wrong answer from any set-up fails the run.
//
// With the argument "soak" it looks for crashes and leaks instead: see `make soak`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/tokengate/tokengate/bench/peer"
)

// A scenario measures one thing, with programs of its own.
type scenario func(context.Context, *lab) (section, error)

const allScenarios = "cached,first-sight,policy,quiet-keys,flood,outside,provider,shapes,kinds,revocations,revoke,calls,commands,crowd,memory,confirmed,rebuild,fleet,scale"

var scenarios = map[string]scenario{
	"cached":      cached,
	"first-sight": firstSight,
	"policy":      policy,
	"quiet-keys":  quietKeys,
	"flood":       flood,
	"outside":     outside,
	"provider":    provider,
	"shapes":      shapes,
	"kinds":       kinds,
	"revocations": amidRevocations,
	"commands":    commands,
	"fleet":       fleet,
	"scale":       scale,
	"revoke":      revoke,
	"calls":       calls,
	"crowd":       crowd,
	"memory":      memory,
	"confirmed":   confirmed,
	"rebuild":     amidRebuild,
}

type settings struct {
	scenarios []string
	rounds    int
	seconds   int
	logins    int
	sessions  int
	envoy     string
	build     string
}

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil && !errors.Is(err, flag.ErrHelp) {
		log.Fatalln("bench:", err)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if len(args) == 3 && args[0] == peerCommand {
		return peer.Serve(ctx, args[1], args[2])
	}
	if len(args) > 0 && args[0] == soakCommand {
		return runSoak(ctx, args[1:])
	}

	s, err := parseFlags(args)
	if err != nil {
		return err
	}
	machine, err := describeMachine(ctx, s)
	if err != nil {
		return err
	}
	// Each section is printed as it is made, so a later failure does not lose it.
	var targets []target
	for _, name := range s.scenarios {
		log.Printf("== %s", name)
		l := &lab{settings: s}
		result, err := scenarios[name](ctx, l)
		l.close()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		fmt.Println(result)
		targets = append(targets, result.targets...)
	}
	fmt.Println(verdicts(targets))
	fmt.Print(machine)
	return nil
}

func parseFlags(args []string) (settings, error) {
	var s settings
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	names := flags.String("scenarios", allScenarios, "what to measure")
	flags.IntVar(&s.rounds, "rounds", 7, "turns that each set-up gets")
	flags.IntVar(&s.seconds, "seconds", 3, "length of a turn")
	// Redis's tables double in size, so the cost of a key depends on how full they
	// are. Doubling or halving this number leaves them as full.
	flags.IntVar(&s.logins, "logins", 125_000, "sessions that the memory scenario stores")
	flags.IntVar(&s.sessions, "sessions", 10_000_000, "the most sessions of the scale scenario; each million takes 400 MB")
	flags.StringVar(&s.envoy, "envoy", "envoy-1.40", "the Envoy program")
	flags.StringVar(&s.build, "build", "../build", "the folder with tokengate and tokengate.wasm")
	if err := flags.Parse(args); err != nil {
		return settings{}, err
	}

	if flags.NArg() > 0 {
		return settings{}, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if min(s.rounds, s.seconds, s.logins, s.sessions) < 1 {
		return settings{}, errors.New("-rounds, -seconds, -logins and -sessions must be at least 1")
	}
	s.scenarios = strings.Split(*names, ",")
	for _, name := range s.scenarios {
		if scenarios[name] == nil {
			return settings{}, fmt.Errorf("no scenario %q: choose from %s", name, allScenarios)
		}
	}
	return s, nil
}
