package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/cloudroster/roster/internal/engine/spec"
)

// ResolveEnv turns each --env KEY into KEY=VALUE, with the value from roster's own environment.
func ResolveEnv(entries []string) (resolved []string, _ error) {
	for _, entry := range entries {
		key, value, given := strings.Cut(entry, "=")
		if !spec.IsEnvKey(key) {
			return nil, errors.New("--env takes KEY=VALUE or KEY, with a key of letters, digits and _")
		}
		if !given {
			value, given = os.LookupEnv(key)
		}
		if !given {
			return nil, fmt.Errorf("--env %s: it is not in roster's environment; export it, or write %[1]s=VALUE", key)
		}
		resolved = append(resolved, key+"="+value)
	}
	return resolved, nil
}

// ReadStdin reads all of roster's stdin, and sets it as the stdin of a run.
// The temporary file that holds the data is freed when the process exits.
func (r *Runner) ReadStdin(ctx context.Context, input *spec.Input) error {
	if r.options.DryRun {
		return nil
	}
	spool, err := newSpool(ctx, r.factory.Console.Stdin)
	if err != nil {
		return fmt.Errorf("--stdin: %w", err)
	}
	r.factory.Process.AtExit(spool.Close)
	input.Stdin = spool.Reader
	input.Secrets = spool.firstLines()
	return nil
}
