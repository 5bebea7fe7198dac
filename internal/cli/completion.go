package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// Run writes a script that holds every word, so that completing one starts no program.
func (c completionCmd) Run(a *app) error {
	var script strings.Builder
	verbs := slices.DeleteFunc(model().Children, func(n *kong.Node) bool { return n.Hidden })
	map[string]func(io.Writer, []*kong.Node){"bash": completeBash, "zsh": completeZsh, "fish": completeFish}[c.Shell](&script, verbs)
	_, err := io.WriteString(a.stdout, script.String())
	return err
}

// word is something that can be typed, with what it is for.
type word struct{ text, help string }

// verbWords returns what may follow a verb: its flags, its own verbs, and the
// choices of its arguments.
func verbWords(verb *kong.Node) (words []word) {
	for _, flag := range slices.Concat(verb.AllFlags(true)...) {
		if words = append(words, word{"--" + flag.Name, flag.Help}); flag.Tag.Negatable != "" {
			words = append(words, word{"--no-" + flag.Name, "Do not: " + flag.Help})
		}
	}
	for _, argument := range verb.Positional {
		for _, choice := range choices(argument) {
			words = append(words, word{choice, ""})
		}
	}
	for _, child := range verb.Children {
		words = append(append(words, word{child.Name, child.Help}), verbWords(child)...)
	}
	return words
}

func choices(value *kong.Value) []string {
	return strings.Fields(strings.ReplaceAll(value.Enum+value.Tag.Get("choices"), ",", " "))
}

// eachChoice calls use for each flag of a verb that takes one of a few values.
func eachChoice(verb *kong.Node, use func(flag, values string)) {
	for _, flag := range verb.Flags {
		if values := choices(flag.Value); len(values) > 0 {
			use(flag.Name, strings.Join(values, " "))
		}
	}
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func completeBash(w io.Writer, verbs []*kong.Node) {
	fmt.Fprint(w, `# In ~/.bashrc: eval "$(robotnode completion bash)"
_robotnode() {
	local word verb= words=
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == -* ]] || { verb=$word; break; }
	done
	case "$verb ${COMP_WORDS[COMP_CWORD-1]}" in
`)
	var names []string
	for _, verb := range verbs {
		eachChoice(verb, func(flag, values string) {
			fmt.Fprintf(w, "\t'%s --%s') words=%s ;;\n", verb.Name, flag, shellQuote(values))
		})
		var texts []string
		for _, word := range verbWords(verb) {
			texts = append(texts, word.text)
		}
		fmt.Fprintf(w, "\t'%s '*) words=%s ;;\n", verb.Name, shellQuote(strings.Join(texts, " ")))
		names = append(names, verb.Name)
	}
	fmt.Fprintf(w, `	' '*) words=%s ;;
	esac
	COMPREPLY=($(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _robotnode robotnode
`, shellQuote(strings.Join(names, " ")))
}

func completeZsh(w io.Writer, verbs []*kong.Node) {
	fmt.Fprint(w, `#compdef robotnode
# In ~/.zshrc, after compinit: eval "$(robotnode completion zsh)"
_robotnode() {
	local -a before=(${${words[1,CURRENT-1]}:#-*}) offered
	case "${before[2]} ${words[CURRENT-1]}" in
`)
	list := func(words []word) string {
		var quoted []string
		for _, word := range words {
			quoted = append(quoted, shellQuote(strings.TrimSuffix(word.text+":"+word.help, ":")))
		}
		return strings.Join(quoted, " ")
	}
	var names []word
	for _, verb := range verbs {
		eachChoice(verb, func(flag, values string) { fmt.Fprintf(w, "\t'%s --%s') offered=(%s) ;;\n", verb.Name, flag, values) })
		fmt.Fprintf(w, "\t'%s '*) offered=(%s) ;;\n", verb.Name, list(verbWords(verb)))
		names = append(names, word{verb.Name, verb.Help})
	}
	fmt.Fprintf(w, `	' '*) offered=(%s) ;;
	esac
	_describe robotnode offered || _files
}
compdef _robotnode robotnode
`, list(names))
}

func completeFish(w io.Writer, verbs []*kong.Node) {
	fmt.Fprintln(w, "# robotnode completion fish > ~/.config/fish/completions/robotnode.fish")
	offer := func(when, what, help string) {
		fmt.Fprintf(w, "complete -c robotnode -n '%s' %s -d %s\n", when, what, shellQuote(strings.ReplaceAll(help, `\`, `\\`)))
	}
	for _, verb := range verbs {
		offer("__fish_use_subcommand", "-f -a "+verb.Name, verb.Help)
		when := "__fish_seen_subcommand_from " + verb.Name
		eachChoice(verb, func(flag, values string) { offer(when, "-x -l "+flag+" -a "+shellQuote(values), "") })
		for _, word := range verbWords(verb) {
			if flag, ok := strings.CutPrefix(word.text, "--"); ok {
				offer(when, "-l "+flag, word.help)
			} else {
				offer(when, "-f -a "+word.text, word.help)
			}
		}
	}
}
