package service

import (
	"text/template"

	"github.com/mandate-desk/mandate/domain"
)

// html escapes all that XML needs escaped.
var plistTemplate = template.Must(template.New("").Parse(`<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>mandate.{{.Name}}</string>
  <key>ProgramArguments</key>
  <array>
    <string>{{html .Executable}}</string>
{{- range .Arguments}}
    <string>{{html .}}</string>
{{- end}}
  </array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>30</integer>
  <key>Umask</key><integer>63</integer>
  <key>StandardErrorPath</key><string>{{html .DataDir}}/{{.Name}}.log</string>
</dict>
</plist>
`))

func (j job) plistPath() string { return j.Home + "/Library/LaunchAgents/mandate." + j.Name + ".plist" }

func launchdFiles(h Host) (files []File) {
	for _, j := range h.jobs() {
		files = append(files, File{j.plistPath(), render(plistTemplate, j)})
	}
	return files
}

func launchdInstall(h Host) (Plan, error) {
	if h.UserID == "0" {
		return Plan{}, domain.Invalidf("on macOS the services are your own: run the command without sudo")
	}
	plan, err := launchdUninstall(h)
	for _, j := range h.jobs() {
		plan.After = append(plan.After, []string{"launchctl", "bootstrap", "gui/" + h.UserID, j.plistPath()})
	}
	plan.Next = oneUserSteps
	return plan, err
}

func launchdUninstall(h Host) (plan Plan, _ error) {
	for _, j := range h.jobs() {
		plan.Before = append(plan.Before, []string{"launchctl", "bootout", "gui/" + h.UserID + "/mandate." + j.Name})
	}
	return plan, nil
}
