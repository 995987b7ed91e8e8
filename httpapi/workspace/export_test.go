package workspace

// Patterns lists every route, so that tests can try each one.
func (ws *Workspace) Patterns() (patterns []string) {
	for _, route := range ws.routes() {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}

var (
	ReadRecipients = readRecipients
	Brief          = brief
	Awaited        = awaited
)
