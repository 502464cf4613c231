package deploy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// With underscores, as in the names of Compose services.
var hostName = regexp.MustCompile(`^\w([\w.-]{0,251}\w)?$`)

// Address is a host and port. It is a flag's value.
type Address struct {
	Host string
	Port uint16
}

// Set reads HOST:PORT.
func (a *Address) Set(text string) error {
	host, digits, _ := net.SplitHostPort(text)
	port, err := strconv.ParseUint(digits, 10, 16)
	*a = Address{strings.ToLower(host), uint16(port)}
	if err != nil || port == 0 || !a.isIP() && !hostName.MatchString(host) {
		return errors.New("must be a host and port, such as app.internal:8000, with no scheme or path")
	}
	return nil
}

// Type names the value in a command's help.
func (Address) Type() string { return "host:port" }

func (a Address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port))) }

func (a Address) isIP() bool {
	ip, err := netip.ParseAddr(a.Host)
	return err == nil && ip.Zone() == ""
}

// What Kubernetes allows in the names of objects and namespaces, and in labels.
var (
	objectName    = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$`)
	namespaceName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	label         = regexp.MustCompile(`^([a-z0-9.-]{1,253}/)?\w[\w.-]{0,62}=[\w.-]{1,63}$`)
)

func checkName(flag, name string, form *regexp.Regexp) error {
	if !form.MatchString(name) {
		return fmt.Errorf(`%s %q must be a Kubernetes name: lower-case letters, digits and "-"`, flag, name)
	}
	return nil
}
