package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const mandatePackage = "github.com/mandate-desk/mandate/cmd/mandate"

// findMandate returns the mandate beside this program or on the path, or builds one into dir.
func (c *cli) findMandate(ctx context.Context, dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), "mandate"), "mandate"} {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	c.say("Building mandate from this checkout; the first time takes a minute or so.")
	path := filepath.Join(dir, "mandate")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if output, err := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, mandatePackage).CombinedOutput(); err != nil {
		return "", fmt.Errorf("there is no mandate beside this program or on the path, and building it failed (%w): install it, or run the demo in a checkout\n%s", err, output)
	}
	return path, nil
}
