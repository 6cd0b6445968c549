package spec

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/cloudroster/roster/internal/base/escape"
)

// stored is a Spec without the methods below.
type stored Spec

// MarshalJSON keeps every text byte for byte. A command or a path need not be UTF-8, and JSON must be.
func (s Spec) MarshalJSON() ([]byte, error) {
	err := changeTexts(reflect.ValueOf(&s).Elem(), func(text string) (string, error) {
		escaped, err := escape.Exact(text).MarshalText()
		return string(escaped), err
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(stored(s))
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (s *Spec) UnmarshalJSON(content []byte) error {
	if err := json.Unmarshal(content, (*stored)(s)); err != nil {
		return err
	}
	return changeTexts(reflect.ValueOf(s).Elem(), func(escaped string) (string, error) {
		var text escape.Exact
		err := text.UnmarshalText([]byte(escaped))
		return string(text), err
	})
}

// changeTexts replaces every string in v. It copies what v points to first, so that no other value changes.
func changeTexts(v reflect.Value, change func(string) (string, error)) (err error) {
	switch {
	case v.Kind() == reflect.String:
		var text string
		text, err = change(v.String())
		v.SetString(text)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			err = errors.Join(err, changeTexts(v.Field(i), change))
		}
	case v.Kind() == reflect.Pointer && !v.IsNil():
		copied := reflect.New(v.Type().Elem())
		copied.Elem().Set(v.Elem())
		v.Set(copied)
		err = changeTexts(v.Elem(), change)
	case v.Type() == reflect.TypeFor[[]string]():
		v.Set(reflect.ValueOf(slices.Clone(v.Interface().([]string))))
		for i := range v.Len() {
			err = errors.Join(err, changeTexts(v.Index(i), change))
		}
	}
	return err
}
