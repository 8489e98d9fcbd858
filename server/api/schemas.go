package api

import (
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// correctSchemas says what huma cannot tell from the types alone.
func correctSchemas(schemas huma.Registry) {
	for name, schema := range schemas.Map() {
		t := schemas.TypeFromRef(schemaPrefix + name)
		if t.Kind() != reflect.Struct {
			continue
		}
		if isCloudifys(reflect.New(t).Interface()) {
			schema.AdditionalProperties = true
		}
		// The fields of an embedded pointer are left out when it is nil.
		for _, field := range reflect.VisibleFields(t) {
			if field.Anonymous && field.Type.Kind() == reflect.Pointer {
				for inner := range field.Type.Elem().Fields() {
					key, _, _ := strings.Cut(inner.Tag.Get("json"), ",")
					schema.Required = slices.DeleteFunc(schema.Required, func(required string) bool { return required == key })
				}
			}
		}
	}
}
