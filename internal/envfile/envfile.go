// Package envfile reads the service's settings file, as people and their editors
// save it. systemd's own reader would silently skip a line that begins with
// "export" or a byte-order mark, and the stop pin may be on that line.
package envfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"github.com/joho/godotenv"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	credential = "robotnode.env"                // its name in the unit's LoadCredential=
	origin     = "/etc/robotnode/" + credential // where the owner edits it
	maxBytes   = 64 << 10
)

var (
	lineEnd = regexp.MustCompile(`\r\n|\r|\n`)
	comment = regexp.MustCompile(`^([^"']*?)\s+#.*`) // after an unquoted value
	ours    = regexp.MustCompile(`^(OPENCLAW|NODE|ROBOT)_[A-Z0-9_]+$`)
)

// Load copies the file that systemd hands to the service into the environment,
// over what is there. Outside the service it does nothing.
func Load() error {
	folder := os.Getenv("CREDENTIALS_DIRECTORY")
	if folder == "" {
		return nil
	}
	file, err := os.Open(filepath.Join(folder, credential))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	settings, err := parse(file)
	if err != nil {
		return fmt.Errorf("%s: %w", origin, err)
	}
	for name, value := range settings {
		// An empty ROBOT_HARDWARE must not turn the unit's "real" into the mock.
		if value != "" {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	return err
}

// parse's errors give a line's number and never its text, which may be a secret.
func parse(r io.Reader) (map[string]string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, utf.BOMOverride(utf.UTF8.NewDecoder())), maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", maxBytes>>10)
	}
	settings := map[string]string{}
	for i, line := range lineEnd.Split(string(text), -1) {
		if err := parseLine(strings.TrimSpace(line), settings); err != nil {
			return nil, fmt.Errorf("line %d %w", i+1, err)
		}
	}
	return settings, nil
}

func parseLine(line string, settings map[string]string) error {
	if strings.HasPrefix(line, "#") {
		return nil
	}
	line = comment.ReplaceAllString(line, "$1")
	if strings.ContainsFunc(line, unreadable) {
		return errors.New("has an invisible character, or is not UTF-8: type it again, and save the file as UTF-8")
	}
	// The library would expand a $ in a password, so it is hidden meanwhile.
	found, err := godotenv.Unmarshal(strings.ReplaceAll(line, "$", "\x00"))
	if _, nameless := found[""]; err != nil || nameless {
		return errors.New("is not NAME=value: look for a missing = or quote, and begin a comment with #")
	}
	for name, value := range found {
		value = strings.TrimSpace(strings.ReplaceAll(value, "\x00", "$"))
		switch {
		case !ours.MatchString(name):
			return errors.New("does not name a setting: names are in capitals, and begin with OPENCLAW_, NODE_ or ROBOT_")
		case strings.IndexAny(value, "“”‘’") == 0:
			return fmt.Errorf("has curly quotes round %s: use straight ones, or none", name)
		}
		settings[name] = value
	}
	return nil
}

func unreadable(r rune) bool {
	const joiner = '\u200d' // part of many emoji
	return r == unicode.ReplacementChar || r != '\t' && r != joiner && !unicode.IsGraphic(r)
}
