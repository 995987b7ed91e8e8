package service

import (
	"regexp"
	"strings"
	"text/template"

	"al.essio.dev/pkg/shellescape"

	"github.com/mandate-desk/mandate/domain"
)

// Where the signer lives under systemd.
const (
	signerUser     = "mandate-signer"
	signerDir      = "/var/lib/mandate-signer"
	signerSocket   = "/run/mandate-signer/signer.sock"
	credentialPath = "/etc/credstore.encrypted/mandate-signer"
	deskUnit       = "mandate.service"
	signerUnit     = "mandate-signer.service"
	usersPath      = "/etc/sysusers.d/mandate.conf"
)

const hardening = `Restart=on-failure
RestartSec=5
UMask=0077
LimitCORE=0
NoNewPrivileges=yes
CapabilityBoundingSet=
ProtectSystem=strict
PrivateTmp=yes
PrivateDevices=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
MemoryDenyWriteExecute=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM

[Install]
WantedBy=multi-user.target
`

var (
	// In a unit % starts a specifier and, in a command's arguments, $ starts a variable.
	unitQuoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`)
	unitFuncs   = template.FuncMap{
		"path":     func(text string) string { return `"` + unitQuoting.Replace(text) + `"` },
		"argument": func(text string) string { return `"` + strings.ReplaceAll(unitQuoting.Replace(text), "$", "$$") + `"` },
	}

	deskTemplate = template.Must(template.New("").Funcs(unitFuncs).Parse(`[Unit]
Description=Mandate desk
Wants=network-online.target
After=network-online.target ` + signerUnit + `

[Service]
User={{.User}}
SupplementaryGroups=mandate
EnvironmentFile=-/etc/mandate.env
ExecStart={{path .Executable}} serve --data {{argument .DataDir}}
ReadWritePaths={{path .DataDir}}
` + hardening))

	signerTemplate = template.Must(template.New("").Funcs(unitFuncs).Parse(`[Unit]
Description=Mandate signer
Wants=network-online.target
After=network-online.target
ConditionPathExists=` + signerDir + `/key.json
ConditionPathExists=` + credentialPath + `

[Service]
User=` + signerUser + `
Group=mandate
LoadCredentialEncrypted=mandate-signer:` + credentialPath + `
ExecStart={{path .Executable}} signer serve --data ` + signerDir + ` --dir ` + signerDir + ` --socket ` + signerSocket + ` --group mandate
StateDirectory=mandate-signer
StateDirectoryMode=0700
RuntimeDirectory=mandate-signer
RuntimeDirectoryMode=0750
ProtectHome=yes
` + hardening))

	userName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_.-]{0,31}$`)
	// The signer's unit hides these, and whoever can replace the program there could take the key.
	unsafePlace = regexp.MustCompile(`^/(home|root|tmp|var/tmp|run/user)/`)
)

func systemdFiles(h Host) []File {
	return []File{
		{"/etc/systemd/system/" + deskUnit, render(deskTemplate, h)},
		{"/etc/systemd/system/" + signerUnit, render(signerTemplate, h)},
		{usersPath, "g mandate -\nu " + signerUser + ` - "Mandate signer" ` + signerDir + "\nm " + h.User + " mandate\n"},
	}
}

func systemdInstall(h Host) (Plan, error) {
	switch {
	case !userName.MatchString(h.User):
		return Plan{}, domain.Invalidf("%s is not a user name that systemd accepts", domain.Quote(h.User))
	case h.UserID == "0" || h.User == signerUser:
		return Plan{}, domain.Invalidf("as %s the desk could read the signer's key: name an ordinary user with --user", h.User)
	case unsafePlace.MatchString(h.Executable) || strings.ContainsAny(h.Executable, `"'\`):
		return Plan{}, domain.Invalidf("the signer cannot safely run %s: copy it with `sudo install FILE /usr/local/bin/mandate`, and use that copy from now on", h.Executable)
	}
	return Plan{
		After: [][]string{
			{"systemd-sysusers", usersPath},
			{"install", "-d", "-m", "0700", "-o", signerUser, "-g", "mandate", signerDir},
			{"install", "-d", "-m", "0700", "/etc/credstore.encrypted"},
			{"systemctl", "daemon-reload"},
			{"systemctl", "enable", signerUnit, deskUnit},
			{"systemctl", "restart", signerUnit, deskUnit},
		},
		Next: systemdSteps(shellescape.Quote(h.DataDir)),
	}, nil
}

func systemdSteps(data string) []string {
	const asSigner, copied = "sudo -u " + signerUser + " mandate signer ", signerDir + "/moved"
	return []string{
		"If `mandate setup` started a desk and a signer, stop them: mandate setup stop --data " + data,
		`Under [signer] in mandate.toml, set dir = "` + signerDir + `" and socket = "` + signerSocket + `".`,
		"Give the signer a copy of that file: sudo install -m 600 -o " + signerUser + " " + data + "/mandate.toml " + signerDir,
		"If you have a signer, as after `mandate setup`, move it. That keeps the wallet, and ends every mandate:" +
			"\n  sudo mv " + data + "/signer " + copied +
			"\n  sudo chown -R " + signerUser + " " + copied +
			"\n  " + asSigner + "restore " + copied + " --data " + signerDir,
		"Otherwise make one: " + asSigner + "init --owner ADDRESS --data " + signerDir,
		"Store its passphrase: systemd-ask-password -n | sudo systemd-creds encrypt --name=mandate-signer - " + credentialPath,
		"Start both: sudo systemctl restart " + signerUnit + " " + deskUnit,
	}
}

func systemdUninstall(Host) (Plan, error) {
	return Plan{
		Before: [][]string{{"systemctl", "disable", "--now", deskUnit, signerUnit}},
		After:  [][]string{{"systemctl", "daemon-reload"}},
		Next:   []string{"The data folder, " + signerDir + ", " + credentialPath + " and the user " + signerUser + " are kept."},
	}, nil
}
