package providers

import "testing"

func TestConfigEndpoint(t *testing.T) {
	tests := []struct {
		values []string
		want   string
	}{
		{nil, ""},
		{[]string{"ec2.example.com"}, "https://ec2.example.com"},
		{[]string{"ec2.example.com/"}, "https://ec2.example.com"},
		{[]string{"http://127.0.0.1:5000//"}, "http://127.0.0.1:5000"},
	}
	for _, test := range tests {
		config := Config{Values: map[string][]string{"endpoint": test.values}}
		if got := config.Endpoint(); got != test.want {
			t.Errorf("Endpoint() with %q = %q, want %q", test.values, got, test.want)
		}
	}
}
