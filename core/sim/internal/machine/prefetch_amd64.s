#include "textflag.h"

// func Prefetch(spans ...Span)
// How often a loop turns depends on a span's size alone, so the processor mostly foresees it.
TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVQ  spans_base+0(FP), SI
	MOVQ  spans_len+8(FP), CX
	TESTQ CX, CX
	JZ    done

span:
	MOVQ (SI), AX
	MOVQ 8(SI), BX
	LEAQ -1(AX)(BX*1), BX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JLE        line
	PREFETCHT0 (BX)
	ADDQ       $16, SI
	DECQ       CX
	JNZ        span

done:
	RET
