package backtest

import (
	"maps"
	"slices"

	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// QueueSetting is the name of the setting whose default follows the data.
const QueueSetting = "queue_model"

const riskAverse, front, fifo = "risk_averse", "front", "fifo"

var queueModels = map[string]engine.QueueModel{
	riskAverse: engine.RiskAverse, "proportional": engine.Proportional, front: engine.Front, fifo: engine.Fifo,
}

// defaultQueues has each dataset's queue model where none is given, by its name. A dataset alone has the name "".
type defaultQueues map[string]string

func defaultQueuesOf(instruments []Instrument) defaultQueues {
	models := defaultQueues{}
	for _, one := range instruments {
		models[one.Name] = defaultQueue(one.Data.HasOrders())
	}
	return models
}

func defaultQueue(byOrder bool) string {
	if byOrder {
		return fifo
	}
	return riskAverse
}

// of returns a dataset's. For any other name it is the one that all share, or else "".
func (d defaultQueues) of(name string) string {
	if model, known := d[name]; known {
		return model
	} else if models := slices.Compact(slices.Sorted(maps.Values(d))); len(models) == 1 {
		return models[0]
	}
	return ""
}

// settle gives an instrument's settings the queue model in force.
func (d defaultQueues) settle(name string, v *setting.Values) {
	if v.Omitted(QueueSetting) {
		v.QueueModel = d.of(name)
	}
}

// DefaultQueues returns the queue model of each instrument that ran, had none been given.
func (a About) DefaultQueues() map[string]string {
	if a.Instruments == nil {
		return defaultQueues{"": defaultQueue(a.ByOrder)}
	}
	models := defaultQueues{}
	for _, one := range a.Instruments {
		models[one.Name] = defaultQueue(one.ByOrder)
	}
	return models
}
