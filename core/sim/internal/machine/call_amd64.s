#include "textflag.h"

// func call(entry uintptr, frame, planes *float64, starts *int, from, end int) int
TEXT ·call(SB), NOSPLIT, $8-56
	MOVQ entry+0(FP), AX
	MOVQ frame+8(FP), DI
	MOVQ DI, R8
	MOVQ planes+16(FP), SI
	MOVQ starts+24(FP), BX
	MOVQ from+32(FP), CX
	MOVQ end+40(FP), DX
	CALL AX
	VZEROUPPER
	MOVQ CX, ret+48(FP)
	RET
