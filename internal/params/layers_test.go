package params

import (
	"fmt"
	"testing"

	"github.com/cloudroster/roster/internal/fleettest"
	"github.com/cloudroster/roster/providers"
)

func TestLaterSourcesAndMoreSpecificNamesWin(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web", Tags: map[string]string{"Role": "../defaults"}})
	w.Add(providers.Instance{Name: "id1"})
	w.Write("config.d/sources.yaml", "parameter_sources: [tag.Role, region, id]")
	layer := func(name string) string { return "{merge_lists: true, values: {order: [" + name + "]}}" }
	w.Write("parameters/defaults.yaml", layer("defaults"))
	w.Write("parameters/region.yaml", "'*': "+layer("any")+"\ns*: "+layer("s")+"\nn*: "+layer("n"))
	w.Write("parameters/id.yaml", "id1: "+layer("id-entry"))
	for _, name := range []string{"region/north", "id/web", "id/id1", "id/web-id1", "id/old-id1"} {
		w.Write("parameters/"+name+".yaml", layer(name))
	}
	hosts, err := Attach(w.Config(), w.Select(w.Open(), "*"))
	w.Check(err)
	for i, want := range []string{"[defaults any n region/north]", "[defaults any n region/north id/web id-entry id/id1 id/old-id1 id/web-id1]"} {
		if got := fmt.Sprint(hosts[i].Vars.Get("order").Value()); got != want {
			t.Errorf("%s: got %s, want %s", hosts[i].Name, got, want)
		}
	}
}
