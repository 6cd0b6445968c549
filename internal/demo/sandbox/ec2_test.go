package sandbox

import (
	"encoding/xml"
	"testing"
)

// Anywhere else, a client would pass over the filler, and the benchmark would not time its decoding.
func TestFillerStandsWhereEC2PutsIt(t *testing.T) {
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
