package spec

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/cloudroster/roster/internal/base/escape"
)

// plainSpec is a Spec without its JSON methods, so that those methods can call package json without recursing.
type plainSpec Spec

// MarshalJSON escapes every string so that it is stored byte for byte.
// JSON must be valid UTF-8, but a command or a path need not be.
func (s Spec) MarshalJSON() ([]byte, error) {
	err := mapStrings(reflect.ValueOf(&s).Elem(), func(text string) (string, error) {
		escaped, err := escape.Exact(text).MarshalText()
		return string(escaped), err
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(plainSpec(s))
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (s *Spec) UnmarshalJSON(content []byte) error {
	if err := json.Unmarshal(content, (*plainSpec)(s)); err != nil {
		return err
	}
	return mapStrings(reflect.ValueOf(s).Elem(), func(escaped string) (string, error) {
		var text escape.Exact
		err := text.UnmarshalText([]byte(escaped))
		return string(text), err
	})
}

// mapStrings replaces every string in v with the result of change. It copies structs behind pointers
// and slices of strings before it changes them, because the caller's Spec still refers to the originals.
func mapStrings(v reflect.Value, change func(string) (string, error)) error {
	var errs []error
	switch {
	case v.Kind() == reflect.String:
		changed, err := change(v.String())
		v.SetString(changed)
		return err
	case v.Kind() == reflect.Pointer && !v.IsNil():
		copied := reflect.New(v.Type().Elem())
		copied.Elem().Set(v.Elem())
		v.Set(copied)
		return mapStrings(v.Elem(), change)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			errs = append(errs, mapStrings(v.Field(i), change))
		}
	case v.Type() == reflect.TypeFor[[]string]():
		copied := slices.Clone(v.Interface().([]string))
		v.Set(reflect.ValueOf(copied))
		for i := range v.Len() {
			errs = append(errs, mapStrings(v.Index(i), change))
		}
	}
	return errors.Join(errs...)
}
