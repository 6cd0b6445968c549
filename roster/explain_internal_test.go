package roster

import (
	"reflect"
	"slices"
	"testing"
)

// A field that Layer.settings omits would be missing from explain, and would be ignored when profiles are compared.
func TestExplainKnowsEverySettingOfALayer(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Layer]()) {
		if slices.Contains([]string{"Name", "Salt", "Vars", "VarsFrom"}, field.Name) {
			continue
		}
		var layer Layer
		reflect.ValueOf(&layer).Elem().FieldByIndex(field.Index).Set(reflect.New(field.Type.Elem()))
		if len(layer.settings()) != 1 {
			t.Errorf("Layer.settings omits %s", field.Name)
		}
	}
}
