//go:build !amd64

package machine

const canMergeBlocks = false

func mergeBlocks([]int, *int64, *int64, int, int64) {}
