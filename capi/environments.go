package main

// #include "bridge.h"
import "C"

import (
	"context"

	"fxt/core/env"
	"fxt/core/sim/engine"
)

type envHandle struct{ *env.Env }

func (e envHandle) Close() { freeOn(e.Placement.Device, e.Env.Close) }

//export goEnv
func goEnv(data C.fxt_handle, options *C.char, inputs *C.fxt_input, n C.size_t, job *C.fxt_handle) C.fxt_status {
	return startRun(alone(data), options, inputs, n, job, func(r *run, ctx context.Context) (envHandle, error) {
		if r.options.Env == nil {
			return envHandle{}, misuse(`fxt_env needs the option "env"`)
		}
		o := *r.options.Env
		r.options.Env = nil
		if err := r.preparePolicies(); err != nil {
			return envHandle{}, err
		}
		e, err := env.Open(ctx, runner, r.instruments[0].Data, r.options.Options, o)
		return envHandle{e}, err
	})
}

//export goEnvInfo
func goEnvInfo(handle C.fxt_handle, out **C.char) C.fxt_status {
	return callOn(handle, func(e envHandle) error {
		var names []string
		for _, output := range e.Job.Outputs() {
			names = append(names, output.Name)
		}
		return reply(out, map[string]any{"outputs": names, "placement": e.Placement, "trained": e.Span})
	})
}

//export goEnvTensor
func goEnvTensor(handle C.fxt_handle, output C.int32_t, out *C.fxt_handle) C.fxt_status {
	return callOn(handle, func(e envHandle) error {
		if out == nil {
			return errNoOutput
		} else if output < 0 || output >= engine.Outputs {
			return misuse("there is no output %d: environments have %d", output, engine.Outputs)
		}
		*out = newHandle(newTensor(e.Tensor(int(output))))
		return nil
	})
}

//export goEnvReset
func goEnvReset(handle C.fxt_handle, seed *C.uint64_t, mask *C.dl_tensor, stream C.uintptr_t) C.fxt_status {
	return callOn(handle, func(e envHandle) (err error) {
		var values *env.Values
		if mask != nil {
			if values, err = viewValues("reset_mask", mask); err != nil {
				return err
			}
		}
		return e.Reset((*uint64)(seed), values, uintptr(stream))
	})
}

//export goEnvStep
func goEnvStep(handle C.fxt_handle, actions *C.dl_tensor, stream C.uintptr_t) C.fxt_status {
	return callOn(handle, func(e envHandle) error {
		if actions == nil {
			return misuse("actions is NULL")
		}
		values, err := viewValues("actions", actions)
		if err != nil {
			return err
		}
		return e.Step(values, uintptr(stream))
	})
}
