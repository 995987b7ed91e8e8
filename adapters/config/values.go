package config

import (
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/mandate-desk/mandate/domain"
)

// setNumber stores a value that was written and lies within bounds.
func setNumber[T int | int64 | uint64 | uint8](into *T, key string, written *int64, least, most int64) error {
	if written == nil {
		return nil
	}
	if *written < least || *written > most {
		return domain.Invalidf("%s is %d, and must be from %d to %d", key, *written, least, most)
	}
	*into = T(*written)
	return nil
}

// setDuration is setNumber for a length of time. Unlike a mandate's, it may be under a second.
func setDuration(into *time.Duration, key string, written *string, least, most time.Duration) error {
	if written == nil {
		return nil
	}
	length, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(*written, " ", "")))
	if err != nil || length >= time.Second && !strings.Contains(strings.ToLower(*written), "ms") {
		if length, err = domain.ParseDuration(*written); err != nil {
			return faultAt(key, err)
		}
	}
	if length < least || length > most {
		return domain.Invalidf("%s is %s, and must be from %s to %s", key, length, least, most)
	}
	*into = length
	return nil
}

var variable = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)

// expand replaces each ${VAR} once. A bare $ stays, since a key may contain one.
func expand(key, text string) (string, error) {
	if strings.Contains(variable.ReplaceAllString(text, ""), "${") {
		return "", domain.Invalidf("%s: write a variable as ${NAME}, with letters, digits and _ only", key)
	}
	for _, match := range variable.FindAllStringSubmatch(text, -1) {
		if strings.TrimSpace(os.Getenv(match[1])) == "" {
			return "", domain.Invalidf("%s: the environment variable %s is not set", key, match[1])
		}
	}
	return variable.ReplaceAllStringFunc(strings.TrimSpace(text), func(use string) string {
		return strings.TrimSpace(os.Getenv(use[2 : len(use)-1]))
	}), nil
}
