package cli

import (
	"testing"

	"github.com/cloudroster/roster/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
