package workspace

import (
	"cmp"
	"regexp"
	"runtime"
	"strings"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:=@-]+$`)

// command writes a call of this program for the owner to paste into a terminal on the desk's machine.
func (ws *Workspace) command(args ...string) string {
	words := append([]string{cmp.Or(ws.Executable, "mandate")}, args...)
	if ws.DataDir != "" {
		words = append(words, "--data", ws.DataDir)
	}
	quote, powerShell := `'\''`, runtime.GOOS == "windows"
	if powerShell {
		quote = "''"
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", quote) + "'"
		}
	}
	if powerShell {
		return "& " + strings.Join(words, " ")
	}
	return strings.Join(words, " ")
}
