package kernels

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market/tape"
	"fxt/core/sim"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
	"fxt/core/tensor"
	"fxt/kernels/internal/device"
)

// onDevice hands environments their values in the device's memory, in each type in turn.
type onDevice struct {
	engine.Environments
	t     *testing.T
	arena device.Arena
	moves int
}

func converted[T float64 | int32 | int64](values []float32) []byte {
	var all []T
	for _, value := range values {
		if value != value && T(1)/2 == 0 {
			value = -1 // which is no choice either
		}
		all = append(all, T(value))
	}
	return tape.BytesOf(all)
}

func (d *onDevice) Move(move engine.Move, stream uintptr) error {
	if d.moves++; move.Host != nil {
		kind := tensor.Type(d.moves % 4)
		bytes := [][]byte{
			tape.BytesOf(move.Host), converted[float64](move.Host), converted[int32](move.Host), converted[int64](move.Host),
		}
		move.Host, move.OnGPU = nil, &tensor.Foreign{Address: d.arena.Upload(d.t.Context(), bytes[kind]), Type: kind}
	}
	return d.Environments.Move(move, stream)
}

func (d *onDevice) Close() {
	d.Environments.Close()
	d.arena.Free()
}

func TestEnvironmentsGiveIdenticalEpisodes(t *testing.T) {
	agents := simtest.Agents(t, "..", max(4, *seeds/3)) // the first three seldom hold a position
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		var held atomic.Int64
		t.Cleanup(func() { require.Greater(t, held.Load(), int64(100**seeds)) })
		for k, agent := range agents {
			t.Run(fmt.Sprint(k), func(t *testing.T) {
				t.Parallel()
				for market := range 2 {
					random, g := simtest.NewRandom(2*k+market), newGPU(d, "Test", 132)
					job := random.EnvironmentJob(t, agent, random.AnyMarket(300+random.IntN(700)).Dataset(t))
					if g.Separate = true; job == nil {
						continue
					}
					want, err := sim.ReferenceEnvironments(t.Context(), job)
					require.NoError(t, err)
					before, _ := g.Usage()
					got, err := g.NewEnvironments(t.Context(), job)
					require.NoError(t, err)
					after, _ := g.Usage()
					events := int64(device.TapeBytes(&job.Tape().Tape, job.Events()))
					require.LessOrEqual(t, after.Ours-before.Ours, g.EnvironmentBytes(job)+events)
					if agent.Actions.Whole && market == 1 {
						got = &onDevice{Environments: got, t: t, arena: device.Arena{Driver: d}}
					}
					held.Add(int64(random.RequireSameEpisodes(t, job, fmt.Sprint("market ", market), want, got)))
				}
			})
		}
	})
}
