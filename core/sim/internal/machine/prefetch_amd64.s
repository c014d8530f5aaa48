#include "textflag.h"

// func prefetch(first unsafe.Pointer, bytes, stride int)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ first+0(FP), AX
	MOVQ bytes+8(FP), BX
	MOVQ stride+16(FP), CX
	ADDQ AX, BX
	ANDQ $-64, AX
next:
	PREFETCHT0 (AX)
	ADDQ CX, AX
	CMPQ AX, BX
	JB   next
	RET
