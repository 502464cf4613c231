package envoy

import (
	"fmt"
	"net/netip"
)

// SetListeners sets where Envoy listens, as IP:port. An empty admin means no admin port.
func SetListeners(bootstrap map[string]any, listen, admin string) error {
	if err := setAddress(Listener(bootstrap), listen); err != nil {
		return fmt.Errorf("listen address: %w", err)
	}
	if admin == "" {
		delete(bootstrap, "admin")
	} else if err := setAddress(object(bootstrap, "admin"), admin); err != nil {
		return fmt.Errorf("admin address: %w", err)
	}
	return nil
}

// SetEndpoints points a cluster at addresses given as IP:port.
func SetEndpoints(cluster map[string]any, addrs ...string) error {
	endpoints := make([]any, len(addrs))
	for i, addr := range addrs {
		endpoint := map[string]any{}
		if err := setAddress(endpoint, addr); err != nil {
			return err
		}
		endpoints[i] = map[string]any{"endpoint": endpoint}
	}
	resolveNothing(cluster)
	object(cluster, "load_assignment", "endpoints", 0)["lb_endpoints"] = endpoints
	return nil
}

// SetHost points a cluster of envoy.yaml at a DNS name or an IP address.
func SetHost(cluster map[string]any, host string, port uint16) {
	if _, err := netip.ParseAddr(host); err == nil {
		resolveNothing(cluster)
	}
	object(cluster, "load_assignment", "endpoints", 0, "lb_endpoints", 0, "endpoint")["address"] = socketAddress(host, port)
}

func resolveNothing(cluster map[string]any) {
	cluster["type"] = "STATIC"
	delete(cluster, "dns_lookup_family")
}

func setAddress(owner map[string]any, addr string) error {
	parsed, err := netip.ParseAddrPort(addr)
	if err != nil {
		return fmt.Errorf("%q is not an IP address and port, such as 127.0.0.1:8080", addr)
	}
	owner["address"] = socketAddress(parsed.Addr().String(), parsed.Port())
	return nil
}

func socketAddress(host string, port uint16) map[string]any {
	return map[string]any{"socket_address": map[string]any{"address": host, "port_value": int(port)}}
}
