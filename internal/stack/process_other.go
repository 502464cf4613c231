//go:build !linux

package stack

import "syscall"

// Without Linux's parent-death signal, a parent that is killed outright leaves
// its children running.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
