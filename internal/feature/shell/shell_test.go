package shell_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/feature/shell"
	"github.com/cloudroster/roster/roster"
)

// typed is an Input that supplies fixed lines.
type typed []string

func (t *typed) ReadLine(context.Context, string) (string, error) {
	if len(*t) == 0 {
		return "", io.EOF
	}
	line := (*t)[0]
	*t = (*t)[1:]
	return line, nil
}

// session runs lines as if they were typed at a terminal, and returns what happened. Only the target "none" fails.
func session(t *testing.T, lines ...string) (events []string) {
	s := &shell.Shell{
		Input:  new(typed(lines)),
		Stdout: io.Discard,
		Select: func(_ context.Context, target string) ([]*roster.Host, error) {
			if target == "none" {
				return nil, errors.New("no match")
			}
			return []*roster.Host{{Name: target}}, nil
		},
		Run: func(_ context.Context, request shell.Request) error {
			if request.Command != "" {
				events = append(events, fmt.Sprint(request.Hosts[0].Name, " ", request.Sudo, " ", request.Command))
			}
			return nil
		},
		Terminal: &shell.Terminal{
			Interruptible: context.WithCancel,
			ShowError:     func(err error) { events = append(events, fmt.Sprintf("%.19s", err)) },
			DiscardInput:  func() { events = append(events, "dropped") },
		},
	}
	if err := s.Loop(t.Context(), "web"); err != nil {
		t.Fatal(err)
	}
	return events
}

func TestWhatLastsFromLineToLine(t *testing.T) {
	for _, c := range []struct{ lines, want []string }{
		{
			lines: []string{":target none", "ls", ":target db", "ls"},
			want:  []string{"no match", "dropped", "no host is selected", "dropped", "db false ls"},
		},
		{
			lines: []string{":sudo on", "id", ":sudo off", ": id"},
			want:  []string{"web true id", "web false : id"},
		},
		{
			lines: []string{"cd /srv/app", ":cd ../a b", "ls"},
			want:  []string{"web false cd '/srv/a b' && eval ls"},
		},
		{
			lines: []string{":cd '$x'", "ls", "cd", "ls"},
			want:  []string{"web false cd './$x' && eval ls", "web false ls"},
		},
		{
			lines: []string{":cd /srv", "cd ~/app;", "(cd x && ls)"},
			want:  []string{"web false cd ./app && eval '(cd x && ls)'"},
		},
		{
			lines: []string{"cd x && ls", "D=cache"},
			want:  []string{"the next line would", "dropped", "each line gets a ne", "dropped"},
		},
		{
			lines: []string{"cd ~root", "cd -"},
			want:  []string{"no shell expands th", "dropped", "no shell expands th", "dropped"},
		},
		{
			lines: []string{"cat >f <<'EOF'", "cat <<<a", "echo '<<b' $((1<<2))"},
			want:  []string{"each line is run by", "dropped", "web false cat <<<a", "web false echo '<<b' $((1<<2))"},
		},
		{
			lines: []string{`  echo a \`, "b", `# note \`, "ls"},
			want:  []string{"web false echo a b", "web false ls"},
		},
		{
			lines: []string{`:cd "a b"`, "ls", `:cd ''`, "ls"},
			want:  []string{"web false cd './a b' && eval ls", "web false ls"},
		},
		{
			lines: []string{`echo \\`, "exit 3", "exit", "ls"},
			want:  []string{`web false echo \\`, "web false exit 3"},
		},
	} {
		if got := session(t, c.lines...); !slices.Equal(got, c.want) {
			t.Errorf("%q:\ngot  %q\nwant %q", c.lines, got, c.want)
		}
	}
}

func TestAFailureThatWrapsEOFIsNotTheEndOfTheInput(t *testing.T) {
	s := &shell.Shell{
		Input:  &typed{"ls"},
		Select: func(context.Context, string) ([]*roster.Host, error) { return []*roster.Host{{}}, nil },
		Run:    func(context.Context, shell.Request) error { return fmt.Errorf("listing: %w", io.EOF) },
	}
	if s.Loop(t.Context(), "web") == nil {
		t.Error("the shell ended with no error")
	}
}

// FuzzLines checks that a line never runs on hosts that a failed change of target was meant to replace.
func FuzzLines(f *testing.F) {
	f.Add(":cd '/a b'\n:sudo on\ncat <<EOF\necho \\\nx\n:target db")
	f.Fuzz(func(t *testing.T, text string) {
		events := session(t, append(strings.Split(text, "\n"), "", ":target none", "the last line")...)
		lastLineRan := len(events) > 0 && strings.Contains(events[len(events)-1], "the last line")
		if lastLineRan && !strings.Contains(text, "the last line") {
			t.Errorf("got %q", events)
		}
	})
}
