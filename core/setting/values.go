package setting

import "reflect"

// Values holds every setting of one backtest. Durations are nanoseconds.
type Values struct {
	Latency, ResponseLatency, LatencyJitter     int64
	LatencyScale                                float64
	DecisionStride, DecisionInterval            int64
	Execution, QueueModel                       string
	QueuePower                                  int64
	FeePerLot, FeeBps                           float64
	MakerFeePerLot, MakerFeeBps                 float64
	FlattenAtClose                              bool
	Threshold, ExitThreshold, RebalanceBand     float64
	MinLots, MaxLots                            int64
	KellyPrior                                  float64
	KellyWarmupTrades                           int64
	VolTarget, AnnualisationFactor, DaysPerYear float64
	Seed, Copies                                int64
	Device, Priority                            string

	omitted uint64
}

// Omitted reports whether a setting that has an Otherwise was not given. Its field then holds its Default.
func (v *Values) Omitted(name string) bool { return v.omitted&find(name).bit != 0 }

// Map returns the values by the names of their settings.
func (v *Values) Map() map[string]any {
	named := make(map[string]any, len(table))
	for i := range table {
		named[table[i].Name] = reflect.ValueOf(table[i].field(v)).Elem().Interface()
	}
	return named
}

// get returns what set takes.
func (v *Values) get(spec *Spec) any {
	if v.omitted&spec.bit != 0 {
		return nil
	}
	return reflect.ValueOf(spec.field(v)).Elem().Interface()
}

// set stores a value that the setting's parse returned, or nil to omit a setting that has an Otherwise.
func (v *Values) set(spec *Spec, value any) {
	if v.omitted &^= spec.bit; value == nil {
		v.omitted, value = v.omitted|spec.bit, spec.Default
	}
	switch field := spec.field(v).(type) {
	case *int64:
		*field = value.(int64)
	case *float64:
		*field = value.(float64)
	case *bool:
		*field = value.(bool)
	case *string:
		*field = value.(string)
	}
}
