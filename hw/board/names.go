package board

import (
	"fmt"
	"strconv"
	"strings"
)

const i2cPrefix = "/dev/i2c-"

// I2CPath returns the device file of the bus that [Board.I2C] would open for name.
func I2CPath(name string) (string, error) {
	if name == "" {
		return i2cPrefix + "1", nil
	}
	number, err := strconv.ParseUint(strings.TrimPrefix(name, i2cPrefix), 10, 16)
	if err != nil {
		return "", fmt.Errorf("%.40q is not an I2C bus: give a number or a device, such as 1 or /dev/i2c-1", name)
	}
	return i2cPrefix + strconv.Itoa(int(number)), nil
}

// PinName returns the one spelling, such as "GPIO17", of "GPIO17", "gpio17" and "17".
func PinName(name string) (string, error) {
	number, err := pinNumber(name)
	if err != nil {
		return "", err
	}
	return "GPIO" + strconv.Itoa(number), nil
}

func pinNumber(name string) (int, error) {
	number, err := strconv.ParseUint(strings.TrimPrefix(strings.ToUpper(name), "GPIO"), 10, 8)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a pin: give its GPIO number, such as GPIO17, and not its place on the header", name)
	}
	return int(number), nil
}
