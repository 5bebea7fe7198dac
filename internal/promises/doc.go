// Package promises holds only tests. They run whole robots on fake time, through
// the gateway protocol and the local socket, over the real drivers on mock chips.
// They judge by the mock's record of what reached the motors, and not by what the
// robot says that it did.
package promises
