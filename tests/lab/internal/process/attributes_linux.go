package process

import "syscall"

// childAttributes keeps a child from the terminal's Ctrl-C, so that its parent
// decides the order of stopping, and has the kernel kill it if the parent dies.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
