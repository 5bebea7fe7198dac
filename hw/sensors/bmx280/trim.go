package bmx280

import "encoding/binary"

// trim is a chip's factory calibration, numbered from 1 as in Bosch's data sheets,
// which also give the formulas.
type trim struct {
	t [4]float64
	p [10]float64
	h [7]float64
}

// parseTrim takes the 26 bytes at regTrim.
func parseTrim(b []byte) *trim {
	c := &trim{}
	for i, field := range [][]float64{c.t[1:], c.p[1:]} {
		for j := range field {
			word := binary.LittleEndian.Uint16(b[6*i+2*j:])
			field[j] = float64(int16(word))
			if j == 0 {
				field[j] = float64(word)
			}
		}
	}
	c.h[1] = float64(b[25])
	return c
}

// parseHumidity takes the 7 bytes at regTrimHumidity.
func (c *trim) parseHumidity(b []byte) {
	c.h[2] = float64(int16(binary.LittleEndian.Uint16(b)))
	c.h[3] = float64(b[2])
	c.h[4] = float64(int8(b[3]))*16 + float64(b[4]&15)
	c.h[5] = float64(int8(b[5]))*16 + float64(b[4]>>4)
	c.h[6] = float64(int8(b[6]))
}

// temperature also returns the fine value on which the other two depend.
func (c *trim) temperature(raw float64) (tempC, fine float64) {
	x := raw/(1<<14) - c.t[1]/(1<<10)
	fine = x*c.t[2] + x*x/64*c.t[3]
	return fine / 5120, fine
}

func (c *trim) pressure(raw, fine float64) (pascals float64, valid bool) {
	v := fine/2 - 64000
	offset := c.p[6]*v*v/(1<<17) + c.p[5]*v/2 + c.p[4]*(1<<16)
	divisor := c.p[1] * (1 + (c.p[3]*v*v/(1<<19)+c.p[2]*v)/(1<<34))
	if divisor <= 0 {
		return 0, false
	}
	p := (1<<20 - raw - offset/(1<<12)) * 6250 / divisor
	return p + (c.p[9]*p*p/(1<<31)+c.p[8]*p/(1<<15)+c.p[7])/16, true
}

func (c *trim) humidity(raw, fine float64) float64 {
	u := fine - 76800
	k := 1 + c.h[3]*u/(1<<26)
	g := (raw - 64*c.h[4] - c.h[5]*u/(1<<14)) * c.h[2] / (1 << 16) * k * (1 + c.h[6]*u*k/(1<<26))
	return max(0, min(100, g*(1-c.h[1]*g/(1<<19))))
}
