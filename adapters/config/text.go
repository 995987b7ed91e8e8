package config

import (
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText reads a configuration that lies outside a data folder, as UTF-8 for Parse.
func ReadText(path string) (string, error) {
	text, err := read(path)
	if err == nil {
		_, err = decode(text)
	}
	if err == nil {
		text, _, err = transform.String(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}
