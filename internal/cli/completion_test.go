package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Each script has the shell itself complete the line in $2, with the script in $1.
var completers = map[string][]string{
	"bash": {"--norc", "-c", `. "$1"; read -ra COMP_WORDS <<<"$2"; [[ $2 == *' ' ]] && COMP_WORDS+=('')
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _robotnode; printf '%s\n' "${COMPREPLY[@]}"`, "-"},
	// zsh completes only on a terminal, so its own _describe, which does the matching, is stood in for.
	"zsh": {"-fc", `compdef() { :; }; _describe() { print -l -- ${(M)${${(P)2}%%:*}:#$words[-1]*}; }
		. $1; words=("${(@s: :)2}"); CURRENT=$#words; _robotnode`, "-"},
	"fish": {"--no-config", "-c", `function robotnode; end; source $argv[1]; complete -C $argv[2] | cut -f1`},
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	for shell, args := range completers {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(err)
			}
			folder := t.TempDir()
			script := filepath.Join(folder, "script")
			if err := os.WriteFile(script, []byte((&desk{T: t}).expect("completion "+shell, 0)), 0o600); err != nil {
				t.Fatal(err)
			}
			for line, want := range map[string]string{
				"robotnode rel":              "relax release",
				"robotnode --json pi":        "pick",
				"robotnode move --pi":        "--pitch-deg",
				"robotnode move 1 -2 3 --dr": "--dry-run",
				"robotnode move --path ":     "auto line",
				"robotnode look --no":        "--no-grid",
				"robotnode stop --l":         "--latch",
				"robotnode doctor --j":       "--json",
				"robotnode completion z":     "zsh",
			} {
				cmd := exec.Command(shell, append(slices.Clone(args), script, line)...)
				cmd.Env = []string{"HOME=" + folder, "PATH=" + os.Getenv("PATH")}
				out, err := cmd.CombinedOutput()
				if got := strings.Join(slices.Sorted(strings.FieldsSeq(string(out))), " "); err != nil || got != want {
					t.Errorf("%q gives %q, not %q (%v)", line, got, want, err)
				}
			}
		})
	}
}
