package background

import "syscall"

// Windows can send a process without a console nothing gentler.
const stopSignal = syscall.SIGKILL

func detached() *syscall.SysProcAttr {
	const detachedProcess = 0x8
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP | detachedProcess}
}
