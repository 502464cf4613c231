package stack

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
)

// RedisOptions configures StartRedis.
type RedisOptions struct {
	Program  string   // "" means redis-server
	Addr     string   // "" means a free address
	Password string   // "" means none
	Args     []string // further settings, such as "--maxmemory", "8mb"
}

// Redis is a running Redis server that keeps nothing on disk.
type Redis struct {
	*Process
	Addr string
}

// StartRedis starts a Redis server and waits until it answers.
func StartRedis(ctx context.Context, opts RedisOptions) (*Redis, error) {
	if err := fillAddrs(&opts.Addr); err != nil {
		return nil, err
	}
	config, err := redisConfig(opts)
	if err != nil {
		return nil, err
	}
	p, err := Start(ctx, Command{
		Program: cmp.Or(opts.Program, "redis-server"),
		Args:    append([]string{"./redis.conf"}, opts.Args...),
		Files:   map[string][]byte{"redis.conf": config},
		Listens: []string{opts.Addr},
		Ready:   func(ctx context.Context) error { return pingRedis(ctx, opts.Addr) },
	})
	if err != nil {
		return nil, err
	}
	return &Redis{Process: p, Addr: opts.Addr}, nil
}

// URL returns the server's URL. It is fit for a command line: it leaves out the
// password, which the service takes from TOKENGATE_REDIS_PASSWORD.
func (r *Redis) URL() string { return "redis://" + r.Addr }

func redisConfig(opts RedisOptions) ([]byte, error) {
	host, port, err := net.SplitHostPort(opts.Addr)
	if err != nil {
		return nil, fmt.Errorf("redis address: %w", err)
	}
	// With every byte escaped, no password can end the string.
	var password []byte
	for _, b := range []byte(opts.Password) {
		password = fmt.Appendf(password, `\x%02x`, b)
	}
	return fmt.Appendf(nil, `bind %s
port %s
requirepass "%s"
save ""
appendonly no
`, host, port, password), nil
}

// pingRedis does without go-redis, which would log each refused connection.
func pingRedis(ctx context.Context, addr string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	if _, err := io.WriteString(conn, "PING\r\n"); err != nil {
		return err
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	if err != nil {
		return err
	}
	if !strings.HasPrefix(reply, "+PONG") && !strings.HasPrefix(reply, "-NOAUTH") {
		return fmt.Errorf("PING: %s", strings.TrimSpace(reply))
	}
	return nil
}
