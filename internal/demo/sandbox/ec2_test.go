package sandbox

import (
	"encoding/xml"
	"testing"
)

// If the filler were nested anywhere else, a client would skip it, and the benchmark would not measure its decoding.
func TestFillerIsNestedAsInEC2(t *testing.T) {
	reply, err := xml.Marshal(describeInstance(new(Instance)))
	if err != nil {
		t.Fatal(err)
	}
	var in struct {
		Root string `xml:"rootDeviceName"`
		MAC  string `xml:"networkInterfaceSet>item>macAddress"`
	}
	if err := xml.Unmarshal(reply, &in); err != nil || in.Root == "" || in.MAC == "" {
		t.Errorf("read %+v, %v from %s", in, err, reply)
	}
}
