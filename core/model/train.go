package model

import (
	"context"
	"slices"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/model/cfc"
	"fxt/core/progress"
	"fxt/core/sched/lease"
)

const (
	// Training is checked at most mostChecks times, and about stepsPerCheck steps apart or more.
	mostChecks, stepsPerCheck = 20, 25
	// What is trained on between reports of progress.
	cpuReportEvents, gpuReportEvents = 1 << 18, 1 << 24
	mostStepsPerReport               = 1000
)

// Train fits a new model. The same options on the same kind of device give the same weights.
func Train(ctx context.Context, s lease.Scheduler, data *market.Dataset, o Training) (*Model, error) {
	if err := o.Check(); err != nil {
		return nil, err
	} else if data.Len() == 0 {
		return nil, fault.Data.Errorf("the dataset has no events to train on")
	}
	fitted, heldOut := o.split(data)
	defer fitted.Close()
	defer heldOut.Close()
	if o.HeldOut != nil {
		if shared := sharedEvents(fitted, heldOut); shared > 0 {
			return nil, fault.Data.Errorf("%d of the %d validation events lie in the span trained on, so the weights that "+
				"overfit most would be kept; validate on other days, as from data.split", shared, heldOut.Len())
		}
	}
	judge := newValidator(heldOut, o.Horizons)

	var m *Model
	_, err := s.Do(ctx, o.request(fitted), func(ctx context.Context, l lease.Lease) (err error) {
		m, err = fit(ctx, l, o.job(fitted), judge)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := m.warnOfLongMemory(ctx, fitted); err != nil {
		return nil, err
	}
	m.span = new(SpanOf(data))
	if o.HeldOut != nil && heldOut.Len() > 0 {
		*m.span = m.span.with(SpanOf(heldOut))
	}
	if judge.labels == 0 && (o.HeldOut != nil || o.Validation > 0) {
		progress.Warnf(ctx, "the %d events held out have no labels, as no day of them outlasts the horizon %d, so the "+
			"last weights are kept; raise validation, or pass more data", heldOut.Len(), o.Horizons[0])
	}
	return m, nil
}

func fit(ctx context.Context, l lease.Lease, job *cfc.Training, judge *validator) (*Model, error) {
	device, err := deviceOf(l)
	if err != nil {
		return nil, err
	}
	progress.Advance(ctx, "train", 0, int64(job.Steps))
	trainer, err := device.NewTrainer(ctx, job)
	if err != nil {
		return nil, err
	}
	defer trainer.Close()
	run := run{trainer: trainer, job: job, reportEvents: cpuReportEvents}
	if l.GPU != nil {
		run.reportEvents = gpuReportEvents
	}

	m, kept := &Model{horizons: slices.Clone(job.Horizons)}, 0
	checks := min(mostChecks, (job.Steps+stepsPerCheck-1)/stepsPerCheck)
	for i := range checks {
		check, weights, err := run.until(ctx, job.Steps*(i+1)/checks)
		if err != nil {
			return nil, err
		}
		if check.ValidationLoss, check.AUC, err = judge.score(ctx, device, weights); err != nil {
			return nil, err
		}
		m.history = append(m.history, check)
		if i == 0 || judge.labels == 0 || check.ValidationLoss < m.history[kept].ValidationLoss {
			m.weights, kept = weights, i
		}
	}
	m.history[kept].Kept = true
	return m, nil
}

// run is a trainer and how far it has come.
type run struct {
	trainer             cfc.Trainer
	job                 *cfc.Training
	taken, reportEvents int
}

// until trains up to a step, and returns the losses on the way and the weights there.
func (r *run) until(ctx context.Context, step int) (Check, *cfc.Weights, error) {
	var mean cfc.Losses
	for steps := step - r.taken; r.taken < step; {
		n := min(step-r.taken, max(1, r.reportEvents/(r.job.BatchSize*r.job.SeqLen)), mostStepsPerReport)
		losses, err := r.trainer.Step(ctx, n)
		if err != nil {
			return Check{}, nil, err
		}
		mean.Add(losses, float64(n)/float64(steps))
		r.taken += n
		progress.Advance(ctx, "train", int64(r.taken), int64(r.job.Steps))
	}
	weights, err := r.trainer.Weights()
	if err == nil && slices.ContainsFunc(weights[:], func(value float32) bool { return !finite(value) }) {
		err = fault.Setting.Errorf("training diverged by step %d; pass a lower lr than %v", step, r.job.Rate)
	}
	return Check{
		Step: step, TrainLoss: Score(mean.Total()), DirectionLoss: Score(mean.Direction),
		ProfitLoss: Score(mean.Profit), SizeLoss: Score(mean.Size), FRDLoss: Score(mean.FRD),
	}, weights, err
}
