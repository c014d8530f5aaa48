package engine

// ScriptWriter tells each cancel and modify of a script where to find its order.
type ScriptWriter struct {
	// latest has the request that gave each order its price.
	latest map[int64]Request
}

// Complete takes a script's requests in order. The job must have its Latency.
func (w *ScriptWriter) Complete(j *Job, r *Request) {
	if w.latest == nil {
		w.latest = map[int64]Request{}
	}
	if r.Action != New {
		order := w.latest[r.Order]
		r.Side, r.Stop, r.RestsAt = order.Side, order.Stop, order.Price
	}
	if r.Rejected = 0; r.Arrival == AfterLatency && j.Latency.Requests.rejectsAt(r.Sent) {
		r.Rejected = 1
	}
	if r.Action == New || r.Action == Modify && r.Rejected == 0 {
		w.latest[r.Order] = *r
	}
}

// SetScript takes over a table of orders.
func (j *Job) SetScript(script []Request) {
	var w ScriptWriter
	for k := range script {
		w.Complete(j, &script[k])
	}
	j.Script = script
}
