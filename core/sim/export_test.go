package sim

// Cut sets the events of a window and of a leg, and the most rows a core that run as a relay.
func Cut(window, leg, relayRows int) (restore func()) {
	before := [...]int{windowEvents, legEvents, relayRowsPerCore}
	windowEvents, legEvents, relayRowsPerCore = window, leg, relayRows
	return func() { windowEvents, legEvents, relayRowsPerCore = before[0], before[1], before[2] }
}
