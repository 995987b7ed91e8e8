package arguments

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/tidwall/gjson"

	"github.com/mandate-desk/mandate/domain"
)

// Decode reads a call's arguments, which are valid JSON or empty. Nothing is ignored, guessed or
// rounded: an error names the argument at fault. Nesting is bounded by the struct's own.
func (s Shape[T]) Decode(raw json.RawMessage) (T, error) {
	var value T
	if raw = s.Schema.unwrap(raw); raw == nil {
		raw = []byte("{}")
	}
	err := s.Schema.decode(raw, reflect.ValueOf(&value).Elem(), "")
	return value, err
}

// unwrap returns nil for an absent value. Some clients send every value as a string, so where no
// string is wanted, it takes one layer of quotes off.
func (s *Schema) unwrap(raw []byte) []byte {
	raw = bytes.TrimSpace(raw)
	var text string
	if s.Type != "string" && bytes.HasPrefix(raw, []byte(`"`)) && json.Unmarshal(raw, &text) == nil {
		if text = strings.TrimSpace(text); s.Type == "boolean" {
			text = strings.ToLower(text)
		}
		if inner := []byte(text); text == "" || json.Valid(inner) {
			raw = inner
		}
	}
	if len(raw) == 0 || string(raw) == "null" {
		return nil
	}
	return raw
}

func (s *Schema) decode(raw []byte, into reflect.Value, path string) error {
	if own, ok := into.Addr().Interface().(json.Unmarshaler); ok {
		if err := own.UnmarshalJSON(raw); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	}
	if got := typeOf(raw); got != s.Type {
		return domain.Invalidf("%s must be %s, not %s", cmp.Or(path, "the arguments"), wanted[s.Type], shown(got, raw))
	}
	switch s.Type {
	case "object":
		return s.decodeObject(raw, into, path)
	case "array":
		return s.decodeArray(raw, into, path)
	case "integer":
		number, err := strconv.ParseFloat(string(raw), 64)
		if err != nil || number != math.Trunc(number) || math.Abs(number) > math.MaxInt32 {
			return domain.Invalidf("%s must be a whole number of ordinary size, not %s", path, domain.Quote(string(raw)))
		}
		into.SetInt(int64(number))
		return nil
	}
	return json.Unmarshal(raw, into.Addr().Interface())
}

func (s *Schema) decodeObject(raw []byte, into reflect.Value, path string) error {
	seen, given := make([]bool, len(s.names)), make([]bool, len(s.names))
	for key, member := range gjson.ParseBytes(raw).ForEach {
		name := key.Str
		i := slices.Index(s.names, name)
		switch {
		case i < 0:
			return s.unknown(name, path)
		case seen[i]:
			return domain.Invalidf("%s is given twice: give it once", join(path, name))
		}
		seen[i] = true
		property := s.Properties[name]
		if value := property.unwrap([]byte(member.Raw)); value != nil {
			if err := property.decode(value, into.Field(i), join(path, name)); err != nil {
				return err
			}
			given[i] = true
		}
	}
	for _, name := range s.Required {
		if !given[slices.Index(s.names, name)] {
			return domain.Invalidf("%s is missing: it must be %s", join(path, name), wanted[s.Properties[name].Type])
		}
	}
	return nil
}

func (s *Schema) decodeArray(raw []byte, into reflect.Value, path string) error {
	for _, value := range gjson.ParseBytes(raw).ForEach {
		i := into.Len()
		at := path + "[" + strconv.Itoa(i) + "]"
		item := s.Items.unwrap([]byte(value.Raw))
		if item == nil {
			return domain.Invalidf("%s is empty: it must be %s", at, wanted[s.Items.Type])
		}
		into.Grow(1)
		into.SetLen(i + 1)
		if err := s.Items.decode(item, into.Index(i), at); err != nil {
			return err
		}
	}
	return nil
}

// unknown names a stray key, and the valid name nearest to it if one is near.
func (s *Schema) unknown(key, path string) error {
	message := "unknown argument " + domain.Quote(key)
	if path != "" {
		message += " in " + path
	}
	if len(s.names) == 0 {
		return domain.Invalidf("%s: this tool takes none", message)
	}
	const longest = 40 // bounds the work of comparing
	typed := strings.ToLower(key[:min(len(key), longest)])
	distance := func(name string) int { return levenshtein.ComputeDistance(typed, strings.ToLower(name)) }
	nearest := slices.MinFunc(s.names, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(len(typed), len(nearest))*2/3 {
		message += fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	return domain.Invalidf("%s: the valid names are %s", message, strings.Join(s.names, ", "))
}

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

var wanted = map[string]string{
	"string": "a string", "integer": "a whole number", "boolean": "true or false", "array": "an array", "object": "an object",
}

func typeOf(raw []byte) string {
	switch raw[0] {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	}
	return "integer"
}

func shown(kind string, raw []byte) string {
	switch kind {
	case "string":
		return "the string " + domain.Quote(string(raw[1:len(raw)-1]))
	case "integer":
		return "a number"
	case "boolean":
		return string(raw)
	}
	return wanted[kind]
}
