package machine

// mergeBlocks reads up to a block of times past the last present one.
//
//go:noescape
func mergeBlocks(earlier []int, present, times *int64, first int, back int64)
