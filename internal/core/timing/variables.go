package timing

import (
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// The environment variables that stand for --device-time, --sync and --check.
const (
	TimeVariable  = "CLEAT_DEVICE_TIME"
	SyncVariable  = "CLEAT_SYNC"
	CheckVariable = "CLEAT_CHECK"
)

// Flag reads a variable that is off when it is empty, 0, false, no or off.
func Flag(value []byte) bool {
	var lower [5]byte
	for i := range min(len(value), len(lower)) {
		lower[i] = value[i] | 0x20
	}
	text := bare.String(lower[:min(len(value), len(lower))])
	return text != "" && text != "0" && text != "false" && text != "no" && text != "off"
}

// MaxEvery is the largest Tracker.Every.
const MaxEvery = 1 << 20

// Rate reads TimeVariable, which is a number or a Flag, and returns the value for Tracker.Every.
func Rate(value []byte) uint32 {
	if !Flag(value) {
		return 0
	}
	if n, _ := record.Number(value, 10); value[0] <= '9' && n > 0 {
		return uint32(min(n, MaxEvery))
	}
	return 1
}
