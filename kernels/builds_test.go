package kernels

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
	"fxt/kernels/cuda"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/host"
)

const driver12 = 12090

func compilerFor(t *testing.T, capability int) *cuda.Compiler {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	compiler, err := cuda.FindCompiler(packages(), driver12, capability)
	if err != nil {
		t.Skip("needs NVRTC 12, which `make setup` installs: ", err)
	}
	return compiler
}

// buildingDriver builds for a GPU whatever the host is asked to load.
type buildingDriver struct {
	host.Host
	compiler *cuda.Compiler
}

func (d *buildingDriver) Load(kernel *abi.Kernel) error {
	_, err := build(d.compiler, kernel)
	return err
}

// NVRTC needs no GPU, so this much of the kernels is checked everywhere.
func TestEveryKernelCompilesForTheOldestGPU(t *testing.T) {
	g := newGPU(&buildingDriver{compiler: compilerFor(t, leastCapability)}, "Test", 1)
	for _, family := range abi.Families {
		require.NoError(t, g.Load(t.Context(), family.Kernels...), family.Name)
	}
	job := simtest.NewJob(t, syntheticDays(t, 100, 1), simtest.DefaultRow())
	job.Alphas = engine.Imbalance(&job.Tape().Tape)
	run(t, g, job) // a script
	for _, p := range []*policy.Policy{nil, policy.Quote(policy.Quotes{Bid: "bid", Ask: "ask", Size: "2"})} {
		job.Policies = []program.Policy{simtest.Compile(t, p, 5, false)}
		for _, g.MostBuilds = range []int{0, 1} {
			run(t, g, job)
		}
	}
	for _, s := range simtest.Strategies(t, "..", 10)[8:] { // a ladder, and stops
		run(t, g, simtest.NewRandom(1).StrategyJob(t, s, job.Data, 1))
	}
	run(t, g, simtest.NewRandom(1).JointJob(t, simtest.JointStrategies(t, "..", 1, 2)[0], 2, 50, 1))
	job = simtest.NewRandom(1).AgentJob(t, simtest.Agents(t, "..", 5)[4], job.Data, 1)
	environments, err := g.NewEnvironments(t.Context(), &engine.EnvironmentJob{Job: job, Count: 1})
	require.NoError(t, err)
	environments.Close()
}

// In `a ? T{x} : b`, NVRTC leaves the members that the list omits undefined. The host's compiler zeroes them, so only
// a GPU would show it.
func TestNoConditionalMakesAStructFromAList(t *testing.T) {
	for name, text := range headers() {
		require.Empty(t, regexp.MustCompile(`\s[?:]\s+[A-Z]\w*\{[^}].*`).FindString(text), name)
	}
}

func TestABuildIsKeptAndADamagedOneIsMadeAgain(t *testing.T) {
	compiler := compilerFor(t, 90)
	image, err := build(compiler, abi.WriteChanges)
	require.NoError(t, err)
	require.Equal(t, "\x7fELF", string(image[:4]))
	path := cachePath(compiler, abi.WriteChanges)
	first, err := os.Stat(path)
	require.NoError(t, err)
	for _, damages := range []bool{false, true} {
		if damages {
			require.NoError(t, os.Truncate(path, first.Size()-100))
		}
		again, err := build(compiler, abi.WriteChanges)
		require.NoError(t, err)
		require.Equal(t, image, again)
		now, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, !damages, os.SameFile(first, now))
	}
}

func TestACompilerSuitsTheDriverAndTheCard(t *testing.T) {
	require.Equal(t, "sm_86", compilerFor(t, 86).Architecture)
	require.Regexp(t, `^compute_\d+$`, compilerFor(t, 990).Architecture, "a card newer than the compiler gets PTX")
	_, err := cuda.FindCompiler(packages(), 12000, 86)
	require.NoError(t, err, "machine code needs only the same major version")
	for driver, capability := range map[cuda.Version]int{11080: 86, 12000: 990} {
		_, err = cuda.FindCompiler(packages(), driver, capability)
		require.ErrorContains(t, err, "driver is for CUDA "+driver.String()+", too old")
	}
	t.Setenv("FXT_NVRTC", t.TempDir()+"/libnvrtc.so")
	_, err = cuda.FindCompiler(packages(), driver12, 86)
	require.ErrorContains(t, err, "NVRTC was not found")
}
