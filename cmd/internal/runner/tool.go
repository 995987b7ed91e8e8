package runner

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/adapters/model"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

const maxArgumentBytes = 8 << 10

// tool is a listed tool with its headers expanded.
type tool struct {
	config.Tool
	headers map[string]string
}

// functionsOf is all that a model learns of tools: neither their URLs nor their headers.
func functionsOf(tools []tool) (functions []model.Function) {
	for _, t := range tools {
		schema := model.Schema{Type: "object", Properties: map[string]model.Schema{}, Required: slices.Sorted(maps.Keys(t.Parameters))}
		for name, p := range t.Parameters {
			schema.Properties[name] = model.Schema{Type: string(p.Type), Description: p.Description, Enum: p.Values}
		}
		functions = append(functions, model.Function{Name: t.Name, Description: t.Description, Parameters: schema})
	}
	return functions
}

// orderFor turns a model's call into a request to one of the tools.
func orderFor(tools []tool, call domain.ToolCall) (*tool, desk.Order, error) {
	var names []string
	for i := range tools {
		if tools[i].Name == call.Tool {
			order, err := tools[i].order(call.Arguments)
			return &tools[i], order, err
		}
		names = append(names, tools[i].Name)
	}
	return nil, desk.Order{}, domain.Invalidf("there is no tool %s in this run, only %s", domain.Quote(call.Tool), strings.Join(names, ", "))
}

// order fills the templates so that no argument leaves its place: a path segment, a query value or a JSON value.
func (t *tool) order(arguments string) (desk.Order, error) {
	values, err := t.values(arguments)
	if err != nil {
		return desk.Order{}, err
	}
	escape := func(name string) string { return strings.ReplaceAll(url.QueryEscape(values[name]), "+", "%20") }
	path, query, hasQuery := strings.Cut(t.URL, "?")
	address := config.Fill(path, func(name string) string {
		// Some servers undo an escaped slash before they route.
		if strings.Trim(values[name], ". ") == "" || strings.ContainsAny(values[name], `/\%`) {
			err = domain.Invalidf(`argument %s is part of a path, so it cannot be empty or only dots, or hold /, \ or %%`, name)
		}
		return escape(name)
	})
	if hasQuery {
		address += "?" + config.Fill(query, escape)
	}
	body := config.Fill(t.Body, func(name string) string {
		if t.Parameters[name].Type != config.StringParameter {
			return values[name]
		}
		quoted, _ := json.Marshal(values[name]) // a string always encodes
		return string(quoted)
	})
	return desk.Order{URL: address, Method: t.Method, Headers: t.headers, Body: body}, err
}

var spellings = map[config.ParameterType]*regexp.Regexp{
	config.IntegerParameter: regexp.MustCompile(`^-?(0|[1-9]\d*)$`),
	config.NumberParameter:  regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`),
	config.BooleanParameter: regexp.MustCompile(`^(true|false)$`),
}

// values reads each argument as text. Small models put quotes around numbers, and that is allowed.
func (t *tool) values(arguments string) (map[string]string, error) {
	var given map[string]json.RawMessage
	if len(arguments) > maxArgumentBytes || json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(arguments), "{}")), &given) != nil {
		return nil, domain.Invalidf("the arguments must be a JSON object of at most %d KiB", maxArgumentBytes>>10)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, known := t.Parameters[name]; !known {
			return nil, domain.Invalidf("%s has no parameter %s", t.Name, domain.Quote(name))
		}
	}
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(t.Parameters)) {
		p, text := t.Parameters[name], string(given[name])
		fits := strings.HasPrefix(text, `"`) && json.Unmarshal(given[name], &text) == nil
		if spelling := spellings[p.Type]; spelling != nil {
			fits = spelling.MatchString(text)
		}
		if !fits {
			return nil, domain.Invalidf("argument %s is required, and of type %s", name, p.Type)
		}
		if len(p.Values) > 0 && !slices.Contains(p.Values, text) {
			return nil, domain.Invalidf("argument %s must be one of %q", name, p.Values)
		}
		values[name] = text
	}
	return values, nil
}
