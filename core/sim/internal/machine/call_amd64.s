#include "textflag.h"

// func call(entry uintptr, frame, planes, series *float64, starts *int, from, end int) int
TEXT ·call(SB), NOSPLIT, $8-64
	MOVQ entry+0(FP), AX
	MOVQ frame+8(FP), DI
	MOVQ DI, R8
	MOVQ planes+16(FP), SI
	MOVQ series+24(FP), R9
	MOVQ starts+32(FP), BX
	MOVQ from+40(FP), CX
	MOVQ end+48(FP), DX
	CALL AX
	VZEROUPPER
	MOVQ CX, ret+56(FP)
	RET

// func run(entry uintptr, frame, planes *float64, starts *int)
TEXT ·run(SB), NOSPLIT, $0-32
	MOVQ entry+0(FP), AX
	MOVQ frame+8(FP), DI
	MOVQ planes+16(FP), SI
	MOVQ starts+24(FP), BX
	JMP  AX
