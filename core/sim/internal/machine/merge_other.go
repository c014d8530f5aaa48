//go:build !amd64

package machine

func mergeBlocks([]int, *int64, *int64, int, int64) {}
