// Package hostconfig adds a desk to the configuration file of an MCP host.
package hostconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/mcpserver"
)

const (
	entry        = "mandate"
	maxFileBytes = 32 << 20 // Claude Code keeps its history in the same file
	maxBackups   = 100
)

// Host is a program that runs MCP servers.
type Host struct {
	ID   string // as typed in a flag
	Name string // as in mcpserver.Snippets

	section string // the member that holds the servers
	kind    string // the entry's type, where the host wants one
	folder  func() (string, error)
	file    string
}

// Hosts are those whose files are known.
var Hosts = []Host{
	{"claude-desktop", "Claude Desktop", "mcpServers", "", os.UserConfigDir, "Claude/claude_desktop_config.json"},
	{"claude-code", "Claude Code", "mcpServers", "stdio", claudeCodeFolder, ".claude.json"},
	{"cursor", "Cursor", "mcpServers", "", os.UserHomeDir, ".cursor/mcp.json"},
	{"vscode", "VS Code", "servers", "stdio", os.UserConfigDir, "Code/User/mcp.json"},
}

func claudeCodeFolder() (string, error) {
	if chosen := os.Getenv("CLAUDE_CONFIG_DIR"); chosen != "" {
		return chosen, nil
	}
	return os.UserHomeDir()
}

// Path is where the host keeps this user's servers.
func (h Host) Path() (string, error) {
	folder, err := h.folder()
	return filepath.Join(folder, filepath.FromSlash(h.file)), err
}

// Install adds the desk to a file, which only its owner can read afterwards, and names the copy of what
// it held before. An entry of the same name is replaced only if stale says so. After an error the file is as it was.
func (h Host) Install(path string, launch mcpserver.Launch, stale func(mcpserver.Environment) bool) (backup string, err error) {
	before, err := read(&path)
	if err != nil {
		return "", err
	}
	after, replaced, err := h.merge(before, launch, stale)
	if err != nil {
		return "", err
	}
	if len(before) > 0 {
		if backup, err = keep(path, before, replaced); err != nil {
			return "", err
		}
	}
	if now, err := read(&path); err != nil || !bytes.Equal(now, before) {
		return "", cmp.Or(err, errors.New("another program is writing it"))
	}
	return backup, Replace(path, after)
}

// read follows links, so that a file kept among someone's dotfiles is changed where it lives.
func read(path *string) ([]byte, error) {
	if _, err := os.Lstat(*path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	target, err := filepath.EvalSymlinks(*path)
	if err != nil {
		return nil, err
	}
	switch info, err := os.Stat(target); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxFileBytes:
		return nil, fmt.Errorf("it is not a plain file of up to %d MiB", maxFileBytes>>20)
	case info.Mode().Perm()&0o200 == 0:
		return nil, errors.New("it is read-only")
	}
	*path = target
	return os.ReadFile(target)
}

// merge edits the text itself, so that order, numbers and unknown members stay as they were.
func (h Host) merge(text []byte, launch mcpserver.Launch, stale func(mcpserver.Environment) bool) (merged []byte, replaced bool, err error) {
	if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))); len(text) == 0 {
		text = []byte("{}")
	}
	if !json.Valid(text) {
		return nil, false, errors.New("it is not plain JSON, and comments in it would be lost")
	}
	servers, err := member(gjson.ParseBytes(text), h.section)
	if err != nil {
		return nil, false, err
	}
	old, err := member(servers, entry)
	if err != nil {
		return nil, false, err
	}
	var other mcpserver.Launch
	if old.Exists() && (json.Unmarshal([]byte(old.Raw), &other) != nil || !stale(other.Env)) {
		return nil, false, fmt.Errorf("it has another server named %q", entry)
	}
	launch.Type = h.kind
	if text, err = sjson.SetBytes(text, h.section+"."+entry, launch); err != nil {
		return nil, false, err
	}
	var indented bytes.Buffer
	err = json.Indent(&indented, text, "", "  ")
	return append(indented.Bytes(), '\n'), old.Exists(), err
}

// member refuses a name that is there twice, since parsers differ on which one counts.
func member(object gjson.Result, name string) (found gjson.Result, err error) {
	if object.Exists() && !object.IsObject() {
		return found, errors.New("it does not have the shape of an MCP configuration")
	}
	object.ForEach(func(key, value gjson.Result) bool {
		if key.Str == name {
			if found.Exists() {
				err = fmt.Errorf("it has %q twice", name)
			}
			found = value
		}
		return true
	})
	return found, err
}

// keep copies a file's text without overwriting an earlier copy. If the desk was added before, that copy will do.
func keep(path string, text []byte, addedBefore bool) (string, error) {
	name := path + ".before-mandate"
	for n := 2; n <= maxBackups; n++ {
		earlier, err := os.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			return name, ownerkey.WriteNew(name, text)
		}
		if err != nil || addedBefore || bytes.Equal(earlier, text) {
			return name, err
		}
		name = fmt.Sprintf("%s.before-mandate-%d", path, n)
	}
	return "", errors.New("there are too many backups of it")
}

// Replace writes a file all at once, for its owner only.
func Replace(path string, text []byte) error {
	draft := path + ".mandate-draft"
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := ownerkey.WriteNew(draft, text); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
