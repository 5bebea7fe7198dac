package camera_test

import (
	"context"
	"fmt"
	"image"
	"log"

	"github.com/robotnode/robotnode/hw/camera"
	"github.com/robotnode/robotnode/hw/mock"
)

func ExampleCamera() {
	robot, err := mock.NewRobot("so101", mock.RobotOptions{})
	if err != nil {
		log.Fatal(err)
	}
	robot.Add(mock.Object{Name: "block", Color: "#ff0000", X: 200, Y: 80, Width: 40, Height: 40})
	view := robot.TableView()
	view.Size = image.Pt(160, 120)
	lens := robot.Camera(view) // On a robot: camera.New(camera.Spec{Source: "/dev/video0"}).

	picture, err := lens.Capture(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	block := robot.Objects()[0]
	u, v := lens.Pixel(block.X, block.Y, block.Z)
	red, green, blue, _ := picture.Image.At(int(u), int(v)).RGBA()
	fmt.Println(picture.Image.Bounds().Size(), "sees red:", red > green+blue)
	// Output: (160,120) sees red: true
}

func ExampleParse() {
	specs, err := camera.Parse("top=/dev/video0@1280x720, rpicam+wrist")
	if err != nil {
		log.Fatal(err)
	}
	for _, spec := range specs {
		fmt.Printf("%+v\n", spec)
	}
	// Output:
	// {Name:top Source:/dev/video0 Size:(1280,720) Wrist:false}
	// {Name:wrist Source:rpicam Size:(0,0) Wrist:true}
}
