package arm64_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// suites name the tests that need no real driver. Under qemu a test cannot start itself again,
// so one that would is started as its own child.
var suites = []struct{ binary, directory, tests, child string }{
	{"loader.test", "../../loader", `RequestForTheCPUReachesItsOwner NullPlatformIsTheFirstWithTheDeviceType OldDriversAreBoundedByVersionAndExtensions
		NullSlotIsAMissingEntryPoint LateErrorsPointAtAnEarlierKernel EverySlotCarriesItsArguments EveryMixedCallIsRefused MixturesOnTheOldMachine
		BadHandlesAreRefused PlatformsOfOneLibraryAreToldApart ExtensionFunctionsBelongToTheirPlatform CallsThatReachNoDriver WithoutDrivers
		GoodDriversOutliveABadOne ContextCallbackEndsWithItsContext HotCallsDoNotAllocate`, ""},
	{"shim.test", "../../internal/core/shim", "", "ShimCarriesEverySlot"},
	{"ccall.test", "../../internal/ccall", "SixteenArguments BatchStopsAtTheFirstError CallbackMayMoveTheStack FreedCallbackDoesNothing ThreadID", "RepairLeavesOnlySIGFPE"},
	{"inherit.test", "../../internal/launch/inherit", "StateIsCapturedBeforeTheRuntimeStarts", ""},
}

func TestCallsFromGo(t *testing.T) {
	crossCompile(t)
	binaries := t.TempDir()
	Must(t, exec.Command(Program(t, "go"), "test", "-C", "../..", "-vet=off", "-c", "-o", binaries, "./internal/core/shim", "./loader", "./internal/ccall", "./internal/launch/inherit"))
	onEachMachine(t, func(t *testing.T, m machine) {
		for _, suite := range suites {
			pass := func(names []string, variables ...string) {
				if len(names) == 0 {
					return
				}
				cmd := m.command(variables, filepath.Join(binaries, suite.binary), "-test.v",
					"-test.skip=EverySlot/reversed=true", "-test.run=^Test("+strings.Join(names, "|")+")$")
				cmd.Dir = suite.directory
				out := Must(t, cmd).Stdout
				for _, name := range names {
					Contains(t, out, "--- PASS: Test"+name+" ")
				}
			}
			pass(strings.Fields(suite.tests))
			pass(strings.Fields(suite.child), "CLEAT_TEST_CHILD=1", "CLEAT_TRACE="+t.TempDir()+"/t")
		}
	})
}
