package target

import (
	"fmt"
	"testing"
)

func TestFactBounds(t *testing.T) {
	groups := func(name string) *Target {
		front, _ := Parse("tag.a={x,y}")
		return map[string]*Target{"front": front}[name]
	}
	for text, want := range map[string]string{
		"tag.a=x and zone=z and not type=t": "map[tag.a:[x] zone:[z]]",
		"tag.a=z and zone=z or @front":      "map[tag.a:[x y z]]",
		"tag.a=x or zone=z":                 "map[]",
		"tag.a={x,y*}":                      "map[]",
		"tag.a!=x":                          "map[]",
		"@front or @failed":                 "map[]",
	} {
		parsed, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(parsed.FactBounds(groups)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
