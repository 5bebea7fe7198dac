// Command kdl compares robotnode's inverse kinematics with Orocos KDL's LMA
// solver, on the same random reachable targets from the same seed pose. It needs
// g++, Debian's liborocos-kdl-dev, and a directory holding the three URDFs:
//
//	go run ./bench/kdl DIRECTORY
//
// KDL gets random restarts, and whichever of several settings is quickest on a
// trial. Both solvers' answers are judged here, by limits and by a tolerance of
// 1e-5 m and 1e-5 rad. Each time is the least CPU time of three runs in turn.
package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/robotnode/robotnode/internal/kinematics"
)

const (
	targets      = 10000
	trialTargets = 500
	runs         = 3
	tolerance    = 1e-5
	metre        = 1000
)

//go:embed driver/lma.cpp
var driverSource string

type arm struct {
	name, file, base, tip string
	wholePose             bool
}

var arms = []arm{
	{"SO-101 position", "so101_new_calib.urdf", "base_link", "gripper_frame_link", false},
	{"UR5 pose", "ur5.urdf", "base_link", "tool0", true},
	{"Panda pose", "panda.urdf", "panda_link0", "panda_hand_tcp", true},
}

// contest is one arm's targets.
type contest struct {
	arm
	chain   *kinematics.Chain
	seed    kinematics.Joints
	targets []kinematics.Frame
}

// setting is how KDL's solver is set up.
type setting struct {
	iterations int
	weight     float64 // of a radian against a metre
}

type result struct {
	cpu     time.Duration
	answers []kinematics.Joints
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./bench/kdl DIRECTORY-OF-URDFS")
	}
	if err := compare(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func compare(urdfs string) error {
	dir, err := os.MkdirTemp("", "kdl")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	driver := filepath.Join(dir, "lma")
	build := exec.Command("g++", "-O3", "-DNDEBUG", "-I/usr/include/eigen3", "-o", driver, "-xc++", "-", "-lorocos-kdl")
	build.Stdin, build.Stderr = strings.NewReader(driverSource), os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("building the KDL driver, which needs g++ and liborocos-kdl-dev: %w", err)
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "targets\trobotnode solved\tµs\tKDL solved\tµs\tratio\tKDL's iterations, weight")
	for _, arm := range arms {
		c, err := newContest(arm, urdfs)
		if err != nil {
			return err
		}
		best, err := c.quickestSetting(driver)
		if err != nil {
			return err
		}
		ours, theirs := result{cpu: math.MaxInt64}, result{cpu: math.MaxInt64}
		for range runs {
			a, errOurs := c.runOurs()
			b, errTheirs := c.runKDL(driver, best, targets)
			if err := errors.Join(errOurs, errTheirs); err != nil {
				return err
			}
			ours, theirs = result{min(ours.cpu, a.cpu), a.answers}, result{min(theirs.cpu, b.cpu), b.answers}
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.1f\t%d, %g\n", arm.name, c.judge(ours), c.judge(theirs),
			float64(theirs.cpu)/float64(ours.cpu), best.iterations, best.weight)
	}
	return table.Flush()
}

func newContest(arm arm, urdfs string) (*contest, error) {
	file, err := os.Open(filepath.Join(urdfs, arm.file))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	links, err := kinematics.ReadURDF(file, arm.base, arm.tip)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", arm.file, err)
	}
	c := &contest{arm: arm}
	if c.chain, err = kinematics.NewChain(links); err != nil {
		return nil, fmt.Errorf("%s: %w", arm.file, err)
	}
	for j, joint := range c.chain.Joints {
		c.seed[j] = (joint.Min + joint.Max) / 2
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range targets {
		var q kinematics.Joints
		for j, joint := range c.chain.Joints {
			q[j] = joint.Min + (joint.Max-joint.Min)*random.Float64()
		}
		c.targets = append(c.targets, c.chain.Tool(q))
	}
	return c, nil
}

func (c *contest) runOurs() (result, error) {
	answers := make([]kinematics.Joints, len(c.targets))
	var before, after syscall.Rusage
	errBefore := syscall.Getrusage(syscall.RUSAGE_SELF, &before)
	for i := range c.targets {
		goal := kinematics.At(c.targets[i].P)
		if c.wholePose {
			goal.Rotation = &c.targets[i].R
		}
		answers[i], _ = c.chain.Solve(goal, c.seed, nil)
	}
	err := errors.Join(errBefore, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
	return result{time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano()), answers}, err
}

func (c *contest) quickestSetting(driver string) (best setting, err error) {
	weights := []float64{0}
	if c.wholePose {
		weights = []float64{1, 0.3, 0.1, 0.01}
	}
	least := time.Duration(math.MaxInt64)
	for _, weight := range weights {
		for _, iterations := range []int{15, 20, 30, 60, 500} {
			trial, err := c.runKDL(driver, setting{iterations, weight}, trialTargets)
			if err != nil {
				return best, err
			}
			if trial.cpu < least {
				best, least = setting{iterations, weight}, trial.cpu
			}
		}
	}
	return best, nil
}

// runKDL solves the first count targets. The driver describes the exchange.
func (c *contest) runKDL(driver string, s setting, count int) (result, error) {
	var in bytes.Buffer
	write := func(f kinematics.Frame, rest ...float64) {
		for _, v := range []kinematics.Vec{f.R.X, f.R.Y, f.R.Z, f.P.Scale(1.0 / metre)} {
			fmt.Fprintln(&in, v.X, v.Y, v.Z)
		}
		for _, value := range rest {
			fmt.Fprintln(&in, value)
		}
	}
	joints := len(c.chain.Joints)
	fmt.Fprintln(&in, s.iterations, s.weight, len(c.chain.Links))
	for _, link := range c.chain.Links {
		write(link.Origin, link.Axis.X, link.Axis.Y, link.Axis.Z, link.Min, link.Max)
	}
	fmt.Fprintln(&in, count)
	for _, target := range c.targets[:count] {
		write(target, c.seed[:joints]...)
	}
	run := exec.Command(driver)
	run.Stdin, run.Stderr = &in, os.Stderr
	text, err := run.Output()
	if err != nil {
		return result{}, fmt.Errorf("the KDL driver: %w", err)
	}
	var seconds float64
	answers := make([]kinematics.Joints, count)
	fields := []any{&seconds}
	for i := range answers {
		for j := range joints {
			fields = append(fields, &answers[i][j])
		}
	}
	if _, err := fmt.Fscan(bytes.NewReader(text), fields...); err != nil {
		return result{}, fmt.Errorf("the KDL driver's output: %w", err)
	}
	return result{time.Duration(seconds * float64(time.Second)), answers}, nil
}

// judge returns the table's cells for the share solved and the time a target.
func (c *contest) judge(r result) string {
	solved := 0
	for i, q := range r.answers {
		tool := c.chain.Tool(q)
		miss := c.targets[i].Relative(&tool)
		angle := math.Acos(min((miss.R.X.X+miss.R.Y.Y+miss.R.Z.Z-1)/2, 1))
		if c.chain.Within(q) && miss.P.Len() <= tolerance*metre && (!c.wholePose || angle <= tolerance) {
			solved++
		}
	}
	return fmt.Sprintf("%.2f%%\t%.1f", 100*float64(solved)/targets, r.cpu.Seconds()*1e6/targets)
}
