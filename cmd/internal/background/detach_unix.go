//go:build unix

package background

import "syscall"

const stopSignal = syscall.SIGTERM

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
