package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/mandate-desk/mandate/domain"
)

const (
	maxTools       = 64
	maxParameters  = 16
	maxDescription = 1000

	// ReportTool is the name with which a model ends a run, so no tool may have it.
	ReportTool = "report"
)

// ParameterType is a JSON type.
type ParameterType string

// The types of a tool's parameters.
const (
	StringParameter  ParameterType = "string"
	IntegerParameter ParameterType = "integer"
	NumberParameter  ParameterType = "number"
	BooleanParameter ParameterType = "boolean"
)

// Parameter is a value that a model supplies.
type Parameter struct {
	Type        ParameterType `toml:"type"`
	Description string        `toml:"description"`
	Values      []string      `toml:"values"` // if any, the only strings allowed
}

// Tool is a paid HTTP resource that the owner offers to `mandate run`.
type Tool struct {
	Name, Description, Method string
	URL, Body                 string // templates for Fill; the body is JSON
	Prefix                    string // the part of the URL that no parameter changes
	Parameters                map[string]Parameter
	headers                   map[string]string
}

// String leaves out the headers, which may hold keys.
func (t Tool) String() string { return t.Name }

// GoString leaves out the headers.
func (t Tool) GoString() string { return t.Name }

// Headers expands the variables in the tool's headers. As with Model.Endpoint, Load does not need them.
func (t Tool) Headers() (headers map[string]string, err error) {
	headers = map[string]string{}
	if t.Body != "" {
		headers["Content-Type"] = "application/json"
	}
	for name, value := range t.headers {
		if headers[http.CanonicalHeaderKey(name)], err = expand("tools."+t.Name+".headers."+domain.Visible(name), value); err != nil {
			return nil, err
		}
	}
	return headers, nil
}

var placeholder = regexp.MustCompile(`\{\{ *([A-Za-z_][A-Za-z0-9_]*) *\}\}`)

// Fill replaces each {{name}} of a template, once. value must escape what it returns.
func Fill(template string, value func(name string) string) string {
	return placeholder.ReplaceAllStringFunc(template, func(use string) string { return value(strings.Trim(use, "{} ")) })
}

type toolTable struct {
	Description string               `toml:"description"`
	Method      string               `toml:"method"`
	URL         string               `toml:"url"`
	Body        string               `toml:"body"`
	Headers     map[string]string    `toml:"headers"`
	Params      map[string]Parameter `toml:"params"`
}

func readTools(written map[string]toolTable) (tools []Tool, err error) {
	names, tables, err := byName("tools", written, maxTools)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		tool, err := tables[name].tool(name)
		if err != nil {
			return nil, faultAt("tools."+name, err)
		}
		tools = append(tools, tool)
	}
	return tools, nil
}

func (t toolTable) tool(name string) (tool Tool, err error) {
	tool = Tool{Name: name, Method: strings.ToUpper(strings.TrimSpace(t.Method)), URL: strings.TrimSpace(t.URL), Body: strings.TrimSpace(t.Body), headers: t.Headers}
	if tool.Description, err = domain.CleanText("description", t.Description, maxDescription); err != nil {
		return tool, err
	}
	if tool.Method == "" {
		if tool.Method = http.MethodGet; tool.Body != "" {
			tool.Method = http.MethodPost
		}
	}
	switch methods := []string{"GET", "POST", "PUT", "PATCH", "DELETE"}; {
	case name == ReportTool:
		return tool, domain.Invalidf("this name is reserved: choose another")
	case tool.Description == "":
		return tool, domain.Invalidf("it needs a description, which is all that the model knows of it")
	case !slices.Contains(methods, tool.Method):
		return tool, domain.Invalidf("method %s is none of %v", quote(t.Method), methods)
	case strings.Contains(tool.URL+tool.Body, "${"):
		return tool, domain.Invalidf("url and body take {{parameters}}, not ${VARIABLES}: put a key in headers, which are never recorded")
	case tool.Body != "" && !json.Valid([]byte(Fill(tool.Body, func(string) string { return `"x"` }))):
		return tool, domain.Invalidf("body must be JSON in which each {{parameter}} stands for a whole value, without quotes around it")
	case slices.ContainsFunc(slices.Collect(maps.Values(t.Headers)), placeholder.MatchString):
		return tool, domain.Invalidf("headers take ${VARIABLES}, not {{parameters}}")
	}
	if tool.Prefix, err = fixedPrefix(tool.URL); err != nil {
		return tool, fmt.Errorf("url: %w", err)
	}
	tool.Parameters, err = readParameters(t.Params, tool.URL+" "+tool.Body)
	return tool, err
}

// fixedPrefix is a URL template up to the last whole path segment before its first parameter.
func fixedPrefix(template string) (string, error) {
	place, _, _ := strings.Cut(template, "?")
	if at := placeholder.FindStringIndex(place); at != nil {
		if place = place[:strings.LastIndex(place[:at[0]], "/")+1]; strings.Count(place, "/") < len("///") {
			return "", domain.Invalidf("a parameter may stand in the path or the query, but not in the host")
		}
	}
	sample := Fill(template, func(string) string { return "x" })
	if strings.ContainsAny(sample, "{}#") {
		return "", domain.Invalidf("write a parameter as {{name}}, and any other brace or # as %%7B, %%7D or %%23")
	}
	if _, err := parseEndpoint("it", sample); err != nil {
		return "", err
	}
	if _, err := domain.ParseURL(sample); err != nil {
		return "", err
	}
	return domain.ParseURLPrefix(place)
}

func readParameters(written map[string]Parameter, templates string) (map[string]Parameter, error) {
	if len(written) > maxParameters {
		return nil, domain.Invalidf("it has more than %d params", maxParameters)
	}
	parameters := map[string]Parameter{}
	for _, use := range placeholder.FindAllStringSubmatch(templates, -1) {
		name := use[1]
		p, declared := written[name]
		p.Type = cmp.Or(ParameterType(domain.FoldText(string(p.Type))), StringParameter)
		switch types := []ParameterType{StringParameter, IntegerParameter, NumberParameter, BooleanParameter}; {
		case !declared:
			return nil, domain.Invalidf(`{{%s}} needs a line such as params.%[1]s = { type = "string", description = "…" }`, name)
		case !slices.Contains(types, p.Type):
			return nil, domain.Invalidf("params.%s.type is %s, and must be one of %v", name, quote(string(p.Type)), types)
		case len(p.Values) > 0 && p.Type != StringParameter:
			return nil, domain.Invalidf("params.%s.values is only for a string", name)
		}
		parameters[name] = p
	}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if _, used := parameters[name]; !used {
			return nil, domain.Invalidf("param %s is in neither url nor body: write it there in double braces", quote(name))
		}
	}
	return parameters, nil
}
