package sim

import (
	"context"

	"fxt/core/market/tape"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

// pinParts puts all of a joint job's datasets on the device.
func (r *run) pinParts(ctx context.Context) (release func(), _ error) {
	var releases []func()
	release = func() {
		for _, one := range releases {
			one()
		}
	}
	for _, data := range r.Joint.Data {
		columns, one, err := r.engine.Pin(ctx, data)
		if err != nil {
			release()
			return nil, err
		}
		r.parts, releases = append(r.parts, columns), append(releases, one)
	}
	r.windows = []window{{end: r.Events(), endDay: len(r.Plan.Days)}}
	return release, nil
}

// timeline returns a joint job's arrays, by where a launch has their addresses.
func (l *linked) timeline(into *abi.Launch) map[*abi.Address][]byte {
	arrays := map[*abi.Address][]byte{
		&into.Local: tape.BytesOf(l.Joint.Local), &into.Changes: l.Joint.Changes,
		&into.Instruments: tape.BytesOf(l.Joint.Instrument),
	}
	for k, track := range l.Joint.Tracks {
		part := &into.Parts[k]
		arrays[&part.Days], arrays[&part.FirstDays] = tape.BytesOf(track.Days), tape.BytesOf(track.FirstDays)
		arrays[&part.Next], arrays[&part.Shown] = tape.BytesOf(track.Next), tape.BytesOf(track.Shown)
	}
	return arrays
}

func (r *run) loadJoint(ctx context.Context) error {
	r.reserve(&r.Arena, r.jointBytes())
	for k, data := range r.Joint.Data {
		var own abi.Launch
		r.loadMarket(ctx, &own, k, r.parts[k], window{end: data.Len()})
		r.launch.Parts[k].Market = own.Market
	}
	for address, data := range r.timeline(&r.launch) {
		*address = r.Upload(ctx, data)
	}
	r.launch.Events = int32(r.Events())
	r.loadColumns(ctx, r.windows[0])
	return r.Err
}

// jointBytes is what loadJoint allocates.
func (l *linked) jointBytes() int {
	bytes := padding + device.SizeOf[float64](l.Events()*len(l.Columns))
	for _, data := range l.timeline(&abi.Launch{}) {
		bytes += len(data)
	}
	for k, data := range l.Joint.Data {
		bytes += l.marketBytes(k, data.Len())
	}
	return bytes
}
