package mcpserver

import (
	"encoding/json"
	"runtime"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// The environment of `mandate mcp`.
const (
	URLVariable   = "MANDATE_URL"
	TokenVariable = "MANDATE_TOKEN"
)

// Configuration connects an MCP host to a desk, in the format that most hosts read.
type Configuration struct {
	Servers Servers `json:"mcpServers"`
}

// String is the configuration as it stands in a file.
func (c Configuration) String() string { return indented(c) }

// Servers are a host's MCP servers by name.
type Servers struct {
	Mandate Launch `json:"mandate"`
}

// Launch tells a host how to start the stdio proxy.
type Launch struct {
	Type    string      `json:"type,omitempty"`
	Command string      `json:"command"`
	Args    []string    `json:"args"`
	Env     Environment `json:"env"`
}

// Environment tells the proxy which desk to call, and as which agent.
type Environment struct {
	URL   string `json:"MANDATE_URL"`
	Token string `json:"MANDATE_TOKEN"`
}

// ClientConfig connects the agent that holds token. executable should be an absolute path, since
// desktop hosts do not search the shell's PATH.
func ClientConfig(executable, url, token string) Configuration {
	return Configuration{Servers{Launch{Command: executable, Args: []string{"mcp"}, Env: Environment{URL: url, Token: token}}}}
}

// Snippet is text that connects one host.
type Snippet struct {
	Client string `json:"client"`
	Where  string `json:"where"`
	Text   string `json:"text"`
}

// Snippets gives ClientConfig as copyable text for Claude Code, Claude Desktop, Cursor and VS Code,
// in that order.
func Snippets(executable, url, token string) []Snippet {
	config := ClientConfig(executable, url, token)
	var vscode struct {
		Servers Servers `json:"servers"`
	}
	vscode.Servers = config.Servers
	vscode.Servers.Mandate.Type = "stdio"

	// --env takes every word up to the next option, so the name must not follow it directly.
	words := []string{"claude", "mcp", "add", "--env", URLVariable + "=" + url, "--env", TokenVariable + "=" + token,
		"--transport", "stdio", "mandate", "--", executable, "mcp"}
	for i, word := range words {
		words[i] = ShellWord(word)
	}
	return []Snippet{
		{"Claude Code", "Run it in a terminal (PowerShell on Windows), in the project whose agent may spend.", strings.Join(words, " ")},
		{"Claude Desktop", "Merge it into claude_desktop_config.json (Settings, Developer, Edit Config), then restart Claude.", indented(config)},
		{"Cursor", "Merge it into .cursor/mcp.json in your home folder.", indented(config)},
		{"VS Code", "Run \"MCP: Open User Configuration\" from the Command Palette, and merge it into that mcp.json.", indented(vscode)},
	}
}

func indented[T any](config T) string {
	text, _ := json.MarshalIndent(config, "", "  ") // only strings
	return string(text)
}

// ShellWord quotes a word for a POSIX shell or, on Windows, for PowerShell.
func ShellWord(word string) string {
	quoted := shellescape.Quote(word)
	// PowerShell gives a meaning to @ and a comma, and swallows a bare -- on the way to a script.
	if runtime.GOOS == "windows" && (quoted != word || word == "--" || strings.ContainsAny(word, "@,")) {
		return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’").Replace(word) + "'"
	}
	return quoted
}
