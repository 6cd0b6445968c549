package params

import (
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
)

func TestCheckLayersReportsEveryBrokenFile(t *testing.T) {
	w := fleettest.New(t)
	w.Write("parameters/defaults.yaml", "values: {port: 80}")
	w.Write("parameters/id/web.yaml", "port: 8080")
	w.Write("parameters/os.yaml", "Ubuntu: {port: 81}")
	w.Write("parameters/region.yaml", "values: {port: 82}")
	w.Write("parameters/README.md", "not a layer")
	store, err := New(w.Config())
	w.Check(err)
	files, errs := store.CheckLayers()
	want := []string{`web.yaml:1: unknown key "port"`, "region.yaml:1: this file's keys are the values of a fact"}
	if files != 4 || len(errs) != len(want) {
		t.Fatalf("got %d files and the errors %v", files, errs)
	}
	for i, err := range errs {
		if !strings.Contains(err.Error(), want[i]) {
			t.Errorf("got %v, want %s", err, want[i])
		}
	}
}
