package identity

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// The expected values were accepted by OpenClaw 2026.9.6's own verifier. The key
// is the bytes 0 to 31.
func TestSignatureVector(t *testing.T) {
	seed := make([]byte, ed25519.SeedSize)
	for i := range seed {
		seed[i] = byte(i)
	}
	key := ed25519.NewKeyFromSeed(seed)
	id := &Identity{key: key, id: deviceID(key)}
	got := id.Sign(Claim{ClientID: "node-host", ClientMode: "node", Role: "node", Platform: "linux", DeviceFamily: " Linux",
		Token: "test-token", Nonce: "test-nonce", SignedAt: 1700000000000})
	want := Proof{
		ID:        "56475aa75463474c0285df5dbf2bcab73da651358839e9b77481b2eab107708c",
		PublicKey: "A6EHv_POEL4dcN0Y50vAmWfk1jCbpQ1fHdyGZBJVMbg",
		Signature: "5Ybg52tFCiBGb4F7kLdteoWyAkYcRTraWqe_BA9EGmOd1WfXCJ_ilhk_OIttSS9EtOEWcPT8tB0mnMjVz_lNBw",
		SignedAt:  1700000000000, Nonce: "test-nonce",
	}
	if got != want {
		t.Errorf("got %+v", got)
	}
}

func TestKeyAndTokensPersistPrivately(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	path := filepath.Join(dir, "device.json")
	first := must(Open(path))
	for gateway, token := range map[string]string{"ws://a": "token-a", "ws://b": "token-b"} {
		if err := first.SetToken(gateway, token); err != nil {
			t.Fatal(err)
		}
	}
	if err := first.SetToken("ws://b", ""); err != nil {
		t.Fatal(err)
	}
	again := must(Open(path))
	if again.ID() != first.ID() || again.Token("ws://a") != "token-a" || again.Token("ws://b") != "" {
		t.Errorf("reopened as %v with tokens %q, %q", again, again.Token("ws://a"), again.Token("ws://b"))
	}
	if printed := fmt.Sprintf("%+v", again); printed != again.ID() {
		t.Errorf("prints as %s", printed)
	}
	files := must(os.ReadDir(dir))
	for _, f := range files {
		if mode := must(f.Info()).Mode(); mode != 0o600 || len(files) != 2 {
			t.Errorf("%s has mode %v, among %d files", f.Name(), mode, len(files))
		}
	}
	other := must(OpenWithTokens(filepath.Join(dir, "other.json"), filepath.Join(dir, "device.tokens.json")))
	if other.Token("ws://a") != "" {
		t.Error("another key was given this key's token")
	}
}

func TestTokensCanLiveElsewhere(t *testing.T) {
	theirs, ours := t.TempDir(), filepath.Join(t.TempDir(), "tokens.json")
	path := filepath.Join(theirs, "device.json")
	must(Open(path))
	before := must(os.Stat(path))
	if err := must(OpenWithTokens(path, ours)).SetToken("ws://a", "x"); err != nil {
		t.Fatal(err)
	}
	if must(OpenWithTokens(path, ours)).Token("ws://a") != "x" || len(must(os.ReadDir(theirs))) != 1 || !os.SameFile(before, must(os.Stat(path))) {
		t.Error("the key's folder was written to, or the token lost")
	}
}

func TestUnsavedTokenHoldsAndIsSavedLater(t *testing.T) {
	path, tokens := filepath.Join(t.TempDir(), "device.json"), filepath.Join(t.TempDir(), "tokens.json")
	id := must(OpenWithTokens(path, tokens))
	if err := os.Mkdir(tokens, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := id.SetToken("ws://a", "x"); err == nil || !strings.Contains(err.Error(), tokens) || id.Token("ws://a") != "x" {
		t.Fatalf("got %v", err)
	}
	os.Remove(tokens)
	if err := id.SetToken("ws://a", "x"); err != nil || must(OpenWithTokens(path, tokens)).Token("ws://a") != "x" {
		t.Errorf("not saved at the second try: %v", err)
	}
}

func TestRacingCreatorsAgree(t *testing.T) {
	path := filepath.Join(t.TempDir(), "device.json")
	ids := make([]string, 8)
	var wg sync.WaitGroup
	for i := range ids {
		wg.Go(func() { ids[i] = must(Open(path)).ID() })
	}
	wg.Wait()
	for _, id := range ids {
		if id != ids[0] {
			t.Fatalf("ids %v", ids)
		}
	}
}

func TestOnlyOrdinaryFilesAreOpened(t *testing.T) {
	for _, path := range []string{os.DevNull, t.TempDir()} {
		if _, err := Open(path); !strings.Contains(fmt.Sprint(err), "not an ordinary file") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestDamagedFilesAreNamedAndKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "device.json")
	id := must(Open(path)).ID()
	good := string(must(os.ReadFile(path)))
	for name, tc := range map[string]struct{ file, content, want string }{
		"empty":       {"device.json", "", "damaged"},
		"cut short":   {"device.json", good[:len(good)/2], "damaged"},
		"no key":      {"device.json", `{"version":1}`, "no key"},
		"not Ed25519": {"device.json", strings.Replace(good, "MC4CAQAwBQYDK2Vw", "MC4CAQAwBQYDK2Vu", 1), "not an Ed25519"},
		"another id":  {"device.json", strings.Replace(good, id, New().ID(), 1), "does not match"},
		"newer":       {"device.json", strings.Replace(good, `"version": 1`, `"version": 2`, 1), "upgrade"},
		"huge":        {"device.json", good + strings.Repeat(" ", maxFileBytes), "larger"},
		"tokens":      {"device.tokens.json", `{"version":1,"tokens":"SECRET"}`, "damaged"},
	} {
		dir := t.TempDir()
		file := filepath.Join(dir, tc.file)
		if err := os.WriteFile(file, []byte(tc.content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Open(filepath.Join(dir, "device.json"))
		if text := fmt.Sprint(err); !strings.Contains(text, file) || !strings.Contains(text, tc.want) || strings.Contains(text, "SECRET") {
			t.Errorf("%s: %v", name, err)
		}
		if string(must(os.ReadFile(file))) != tc.content {
			t.Errorf("%s: the file was rewritten", name)
		}
	}
}
