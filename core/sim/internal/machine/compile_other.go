//go:build !amd64

package machine

// Compile leaves the functions to the interpreter.
func Compile([]*Functions) (free func()) { return func() {} }

func call(uintptr, *float64, *float64, *float64, *int, int, int) int {
	panic("there is no machine code")
}

func run(uintptr, *float64, *float64, *int) { panic("there is no machine code") }
