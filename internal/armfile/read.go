package armfile

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// Builtins names the arms that are built in.
var Builtins = []string{"so101", "so100", "mearm", "braccio"}

//go:embed arms
var embedded embed.FS

// read returns the file of a built-in arm or at a path, with what it extends.
func read(name string) (*File, error) {
	source, err := open(name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	f, err := decode(source)
	if err != nil {
		return nil, err
	}
	if f.URDF != "" && !filepath.IsAbs(f.URDF) {
		f.URDF = filepath.Join(filepath.Dir(name), f.URDF)
	}
	if f.Extends == "" {
		return f, nil
	}
	parent, known := builtin(f.Extends)
	if !known || f.URDF != "" {
		return nil, fmt.Errorf("extends = %q: it must be one of %s, and cannot go with urdf", f.Extends, strings.Join(Builtins, ", "))
	}
	base, err := read(parent)
	if err != nil {
		return nil, err
	}
	return base, base.extend(f)
}

// builtin returns the built-in arm that a name such as "SO-101" stands for.
func builtin(name string) (string, bool) {
	name = strings.ToLower(strings.ReplaceAll(strings.TrimSpace(name), "-", ""))
	return name, slices.Contains(Builtins, name)
}

func open(name string) (fs.File, error) {
	if name, ok := builtin(name); ok {
		return embedded.Open("arms/" + name + ".toml")
	}
	if strings.EqualFold(filepath.Ext(name), ".urdf") {
		return nil, errors.New(`a URDF needs an arm file that names it: urdf = "...", base = "...", tip = "..."`)
	}
	file, err := openOrdinary(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no such file, and not a built-in arm (%s)", strings.Join(Builtins, ", "))
	}
	return file, err
}

// openOrdinary refuses a pipe or a device, for which opening or reading might never end.
func openOrdinary(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not an ordinary file")
	}
	return os.Open(path)
}

// extend lays child over f. Joints are matched by name; keep-outs and linkages
// are added, so that no guard of the parent's is lost.
func (f *File) extend(child *File) error {
	joints := f.Joints
	for _, change := range child.Joints {
		i := slices.IndexFunc(joints, func(j JointEntry) bool { return j.Name == change.Name })
		if i < 0 {
			var names []string
			for _, j := range joints {
				names = append(names, j.Name)
			}
			return fmt.Errorf("joint %q: %s has only %s", change.Name, f.Name, strings.Join(names, ", "))
		}
		if change.RPYDeg != nil || change.RPYRad != nil {
			joints[i].RPYDeg, joints[i].RPYRad = nil, nil
		}
		overlay(reflect.ValueOf(&joints[i]).Elem(), reflect.ValueOf(change))
	}
	child.Joints = joints
	child.Linkages = append(f.Linkages, child.Linkages...)
	child.KeepOuts = append(f.KeepOuts, child.KeepOuts...)
	overlay(reflect.ValueOf(f).Elem(), reflect.ValueOf(*child))
	return nil
}

// overlay copies every field that was given.
func overlay(onto, given reflect.Value) {
	for i := range given.NumField() {
		if field := given.Field(i); field.Kind() == reflect.Struct {
			overlay(onto.Field(i), field)
		} else if !field.IsZero() {
			onto.Field(i).Set(field)
		}
	}
}
