package setup

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/config"
	"github.com/robotnode/robotnode/internal/store"
)

func (f *flow) chooseArm() error {
	if f.mock() {
		f.say(mockAdvice + "\n")
	}
	f.say("Answers are kept in %s. Ctrl-C leaves, and the next run keeps what is done.", f.Config.StateDir)
	if f.Config.Given().Arm != "" {
		f.say("The arm is the %s.", f.File.Name)
		f.overridden("ROBOT_ARM")
		return nil
	}
	arms := slices.Clone(armfile.Builtins)
	if !slices.Contains(arms, f.Config.Arm) {
		arms = append(arms, f.Config.Arm)
	}
	var options []string
	for _, arm := range arms {
		file, err := armfile.Load(arm)
		if err != nil {
			return err
		}
		name := file.Name
		if arm != file.ID {
			name += ", as in " + arm
		}
		options = append(options, name)
	}
	if !f.mock() {
		options = append(options, "Another kit of four to six hobby servos on a PCA9685, to be measured")
	}
	choice, err := f.choose("Which arm is it?", slices.Index(arms, f.Config.Arm), options...)
	switch {
	case err != nil:
		return err
	case choice == len(arms):
		return f.measureKit()
	case arms[choice] == f.Config.Arm:
		return nil
	}
	return f.useArm(arms[choice])
}

func (f *flow) useArm(arm string) error {
	return f.saveHardware(func(h *config.SavedHardware) { h.Arm = arm })
}

// writeArm puts an arm file in the state folder, if it is a sound one, and returns its path.
func (f *flow) writeArm(name string, file *armfile.File) (string, error) {
	text, err := toml.Marshal(file)
	if err != nil {
		return "", err
	}
	text = append([]byte("# Written by `robotnode setup`.\n"), text...)
	folder, err := filepath.Abs(f.Config.StateDir)
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, name+".toml")
	return path, replaceArm(path, text)
}

// replaceArm writes an arm file only once it is known to load, and keeps the one before.
func replaceArm(path string, text []byte) error {
	trial := path + ".new"
	if err := store.Write(trial, text); err != nil {
		return err
	}
	defer os.Remove(trial)
	if _, err := armfile.Load(trial); err != nil {
		return err
	}
	if before, err := os.ReadFile(path); err == nil {
		if err := store.Write(path+".previous", before); err != nil {
			return err
		}
	}
	return store.Write(path, text)
}
