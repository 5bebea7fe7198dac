package envfile

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestFormsThatWork(t *testing.T) {
	const plain = "ROBOT_STOP_PIN=GPIO17\nNODE_NAME=café arm\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{"ROBOT_STOP_PIN": "GPIO17", "NODE_NAME": "café arm"}
	for form, text := range map[string]string{
		"plain":           plain,
		"CRLF":            strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":              "# wiring\r" + strings.ReplaceAll(plain, "\n", "\r"),
		"byte-order mark": "\ufeff" + plain,
		"UTF-16":          utf16,
		"export":          "export ROBOT_STOP_PIN=GPIO17\nexport\t NODE_NAME=café arm",
		"quotes":          "ROBOT_STOP_PIN=\"GPIO17\"\nNODE_NAME='café arm'",
		"spaces":          "  ROBOT_STOP_PIN = GPIO17\u00a0\n\n\tNODE_NAME=\t\" café arm \"  ",
		"comments":        "# caf\xe9\nROBOT_STOP_PIN=GPIO17 # it's pin #11 # really\nNODE_NAME=\"café arm\" # mine",
		"the last wins":   "ROBOT_STOP_PIN=GPIO4\n" + plain,
	} {
		if got, err := parse(strings.NewReader(text)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %q, %v", form, got, err)
		}
	}
}

func TestRefusalsNameTheCauseAndKeepTheSecret(t *testing.T) {
	for line, cause := range map[string]string{
		"OPENCLAW_GATEWAY_TOKEN s3cret":            "line 2 is not NAME=value",
		"OPENCLAW_GATEWAY_TOKEN=\"s3cret":          "line 2 is not NAME=value",
		"OPENCLAW_GATEWAY_TOKEN='a's3cret":         "line 2 is not NAME=value",
		"s3cret==":                                 "line 2 does not name a setting",
		"openclaw_gateway_token=s3cret":            "in capitals",
		"OPENCLAW_GATEWAY_TOKEN=“s3cret”":          "curly quotes round OPENCLAW_GATEWAY_TOKEN",
		"OPENCLAW_GATEWAY_TOKEN=s3cret\u200b":      "invisible character",
		"OPENCLAW_GATEWAY_TOKEN=s3cret\xe9":        "not UTF-8",
		strings.Repeat("# s3cret\n", maxBytes/9+1): "limit of 64 KiB",
	} {
		_, err := parse(strings.NewReader("NODE_NAME=arm\r\n" + line + "\r\nOPENCLAW_SETUP_CODE=s3cret"))
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%.50q: got %v, want %q", line, err, cause)
		}
	}
}

func TestPasswordsAreKeptAsTyped(t *testing.T) {
	_ = flag.Set("rapid.seed", "1") // rapid has declared it
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringMatching(`[A-Z0-9a$#{}()=\\é🦾\x{200d}]{0,12}z`).Draw(t, "password")
		quote := rapid.SampledFrom([]string{"", "'"}).Draw(t, "quote")
		got, err := parse(strings.NewReader("OPENCLAW_GATEWAY_PASSWORD=" + quote + password + quote))
		if err != nil || got["OPENCLAW_GATEWAY_PASSWORD"] != password {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestLoadOverridesTheUnitExceptWithNothing(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("CREDENTIALS_DIRECTORY", folder)
	t.Setenv("ROBOT_HARDWARE", "real")
	t.Setenv("ROBOT_ARM", "so101")
	if err := Load(); err != nil {
		t.Fatalf("with no file: %v", err)
	}
	if err := os.WriteFile(filepath.Join(folder, credential), []byte("ROBOT_HARDWARE= # later\nROBOT_ARM=mearm"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Load(); err != nil || os.Getenv("ROBOT_HARDWARE") != "real" || os.Getenv("ROBOT_ARM") != "mearm" {
		t.Errorf("got %s, %s, %v", os.Getenv("ROBOT_HARDWARE"), os.Getenv("ROBOT_ARM"), err)
	}
}

func TestEveryLineOfTheTemplateCanBeUncommented(t *testing.T) {
	template, err := os.ReadFile("../../packaging/robotnode.env")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := parse(strings.NewReader(string(template))); err != nil || len(got) != 0 {
		t.Errorf("as shipped: got %q, %v", got, err)
	}
	setting := regexp.MustCompile(`(?m)^#([A-Z])`)
	got, err := parse(strings.NewReader(setting.ReplaceAllString(string(template), "$1")))
	if want := len(setting.FindAll(template, -1)); err != nil || len(got) != want || want == 0 {
		t.Errorf("got %d settings of %d: %v", len(got), want, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("\ufeffexport ROBOT_ARM = \"me\\\"arm\" # $x\r\nNODE_NAME='")
	f.Fuzz(func(t *testing.T, text string) {
		settings, _ := parse(strings.NewReader(text))
		for name, value := range settings {
			if !ours.MatchString(name) || strings.Contains(value, "\x00") {
				t.Errorf("%q=%q is not a setting", name, value)
			}
		}
	})
}
