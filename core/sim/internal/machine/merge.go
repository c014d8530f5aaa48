package machine

// mergeBlock is how many times the vector code compares with as many others at once.
const mergeBlock = 8

// FindEarlier sets, for each event from one on, the last event that is at least so long before it, or else the first
// given, which is not after any of them. The times ascend, and back is above 0.
func FindEarlier(earlier []int, times []int64, from, first int, back int64) {
	done := 0
	if blocks := min(len(earlier), len(times)-from-mergeBlock) / mergeBlock; blocks > 0 && hasVectors {
		done = blocks * mergeBlock
		mergeBlocks(earlier[:done], &times[from], &times[0], first, back)
		first = earlier[done-1]
	}
	for k := done; k < len(earlier); k++ {
		for first < from+k && times[first+1] <= times[from+k]-back {
			first++
		}
		earlier[k] = first
	}
}
