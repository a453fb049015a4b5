package model

import (
	"fmt"
	"strconv"
	"strings"
)

// LaunchName names the Nth launch of a kernel, from 1.
type LaunchName struct {
	Kernel string
	Number uint64
}

// ParseLaunchName reads "blur:3", or "blur" for the first.
func ParseLaunchName(name string) (LaunchName, error) {
	kernel, digits, hasNumber := strings.Cut(strings.TrimSpace(name), ":")
	number, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 64)
	if !hasNumber {
		number, err = 1, nil
	}
	if kernel = strings.TrimSpace(kernel); kernel == "" || err != nil || number == 0 {
		return LaunchName{}, fmt.Errorf("%q names no launch: write the kernel's name, or NAME:N for its Nth launch, counted from 1", name)
	}
	return LaunchName{kernel, number}, nil
}

func (n LaunchName) String() string { return fmt.Sprintf("%s:%d", n.Kernel, n.Number) }

// Name returns the launch's name.
func (l *Launch) Name() LaunchName { return LaunchName{l.Kernel.Name, l.Number} }
