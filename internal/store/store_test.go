package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func file(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "state.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// These are files of format version 1, which every release must open.
const (
	posesV1 = `{"version":1,"poses":{"cup":{"joints_deg":{"base":12.5},"raw":{"base":2190}}}}`
	latchV1 = `{"version":1,"latched":"the arm was relaxed","away":true}`
)

func TestFormatVersion1Opens(t *testing.T) {
	poses, err := OpenPoses(file(t, posesV1))
	if cup, _ := poses.Get("cup"); err != nil || cup.JointsDeg["base"] != 12.5 || cup.Raw["base"] != 2190 {
		t.Error(cup, err)
	}
	if _, latch, err := OpenLatch(file(t, latchV1)); err != nil || latch != (Latch{"the arm was relaxed", true}) {
		t.Error(latch, err)
	}
}

func TestABadFileIsNamedAndLeftAlone(t *testing.T) {
	for text, says := range map[string]string{"": "damaged", posesV1[:40]: "damaged", `{"poses":{}}`: "no format version", `{"version":2}`: "upgrade"} {
		path := file(t, text)
		if _, err := OpenPoses(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: %v", text, err)
		}
		if _, latch, err := OpenLatch(path); err != nil || latch.Reason == "" {
			t.Errorf("%q does not count as latched: %v", text, err)
		}
		if kept, _ := os.ReadFile(path); string(kept) != text {
			t.Errorf("%q became %q", text, kept)
		}
	}
}

func TestWhatCouldNotBeReadBackIsNeitherReadNorWritten(t *testing.T) {
	large := file(t, "")
	if err := Save(large, make([]byte, maxBytes)); err == nil || !strings.Contains(err.Error(), "limit of 4 MiB") {
		t.Error(err)
	}
	if err := os.Truncate(large, maxBytes+1); err != nil {
		t.Fatal(err)
	}
	for path, says := range map[string]string{large: "limit of 4 MiB", os.DevNull: "not an ordinary file", posesFile(t, maxPoses+1): "limit is 2000"} {
		if _, err := OpenPoses(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), says) {
			t.Errorf("wanted %q: %v", says, err)
		}
	}
	if _, _, err := OpenLatch(os.DevNull); !errors.Is(err, errNotAFile) {
		t.Errorf("a latch that would not last: %v", err)
	}
}

func TestTheLatchIsOverwrittenInPlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "arm", "latch.json")
	f, latch, err := OpenLatch(path)
	if err != nil || latch != (Latch{}) {
		t.Fatal(latch, err)
	}
	before, _ := os.Stat(path)
	if err := f.Save(func() Latch { return Latch{Reason: strings.Repeat("\x00<", 300)} }); err != nil {
		t.Fatal(err)
	}
	after, _ := os.Stat(path)
	if _, latch, _ = OpenLatch(path); !os.SameFile(before, after) || after.Size() != before.Size() || after.Mode() != 0o600 || !strings.HasPrefix(latch.Reason, "\x00<") {
		t.Errorf("%d bytes, mode %v: %+v", after.Size(), after.Mode(), latch)
	}
}

func posesFile(t *testing.T, count int) string {
	var entries []string
	for i := range count {
		entries = append(entries, fmt.Sprintf(`"p%d":{"joints_deg":{}}`, i))
	}
	return file(t, `{"version":1,"poses":{`+strings.Join(entries, ",")+`}}`)
}

func TestPosesHaveALimitAndAFailedSaveChangesNothing(t *testing.T) {
	path := posesFile(t, maxPoses)
	poses, _ := OpenPoses(path)
	if err := poses.Set("more", &Pose{}); !errors.Is(err, ErrTooManyPoses) {
		t.Error(err)
	}
	if err := errors.Join(poses.Set("p1", &Pose{}), poses.Set("p2", nil)); err != nil {
		t.Error(err)
	}
	poses.path = filepath.Join(path, "not a folder")
	if err := poses.Set("p3", nil); err == nil {
		t.Error("a save into nowhere worked")
	}
	if reopened, _ := OpenPoses(path); len(reopened.Names()) != maxPoses-1 || len(poses.Names()) != maxPoses-1 {
		t.Errorf("%d on disk and %d in memory", len(reopened.Names()), len(poses.Names()))
	}
}

func BenchmarkPoses(b *testing.B) {
	angles := map[string]float64{"shoulder_pan": 1.0 / 3, "shoulder_lift": 2.0 / 3, "elbow_flex": 4.0 / 3, "wrist_flex": 5.0 / 3, "wrist_roll": 7.0 / 3}
	for _, count := range []int{20, 200, 2000} {
		record, path := posesRecord{posesVersion, map[string]Pose{}}, file(b, "")
		for i := range count {
			record.Poses[fmt.Sprint("p", i)] = Pose{angles, angles}
		}
		if err := Save(path, record); err != nil {
			b.Fatal(err)
		}
		var poses *Poses
		open := func() (err error) { poses, err = OpenPoses(path); return err }
		run := func(name string, do func() error) {
			b.Run(fmt.Sprint(name, " ", count), func(b *testing.B) {
				err := open()
				for err == nil && b.Loop() {
					err = do()
				}
				if err != nil {
					b.Fatal(err)
				}
			})
		}
		run("open", open)
		run("remember", func() error { return poses.Set("p0", &Pose{angles, angles}) })
	}
}
