// Package arguments derives a tool's input schema and its strict decoder from one Go struct, so
// that the two cannot disagree.
//
// A field's json tag names it, and omitempty makes it optional. Its doc tag describes it. Fields
// are strings, whole numbers, booleans, structs or slices of those.
package arguments

import (
	"fmt"
	"reflect"
	"strings"
)

// Schema is the part of JSON Schema that every model provider accepts: one type for each value,
// and no unions or references.
type Schema struct {
	Type                 string             `json:"type"`
	Description          string             `json:"description,omitempty"`
	Properties           map[string]*Schema `json:"properties,omitzero"`
	Required             []string           `json:"required,omitempty"`
	AdditionalProperties *bool              `json:"additionalProperties,omitempty"`
	Items                *Schema            `json:"items,omitempty"`

	names []string // of an object's properties, in the order of the struct's fields
}

// Shape is the arguments of one tool.
type Shape[T any] struct{ Schema *Schema }

// Of describes a struct. It panics on a field that no schema can describe.
func Of[T any]() Shape[T] { return Shape[T]{describe(reflect.TypeFor[T]())} }

func describe(t reflect.Type) *Schema {
	switch t.Kind() {
	case reflect.String:
		return &Schema{Type: "string"}
	case reflect.Int:
		return &Schema{Type: "integer"}
	case reflect.Bool:
		return &Schema{Type: "boolean"}
	case reflect.Slice:
		return &Schema{Type: "array", Items: describe(t.Elem())}
	case reflect.Struct:
		object := &Schema{Type: "object", Properties: map[string]*Schema{}, AdditionalProperties: new(false)}
		for field := range t.Fields() {
			name, option, _ := strings.Cut(field.Tag.Get("json"), ",")
			property := describe(field.Type)
			property.Description = field.Tag.Get("doc")
			object.Properties[name], object.names = property, append(object.names, name)
			if option != "omitempty" {
				object.Required = append(object.Required, name)
			}
		}
		return object
	}
	panic(fmt.Sprintf("a tool cannot take a %s", t))
}
