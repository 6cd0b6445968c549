package ec2

import (
	"os"
	"testing"
)

// TestMain keeps the example, which has no testing.T, off the user's AWS files.
func TestMain(m *testing.M) {
	os.Clearenv()
	for name, value := range map[string]string{"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true"} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}
