// marks.go in AVX2.
#include "textflag.h"

// A record's last byte says whether it is tradable.
#define RECORD_BYTES 16
#define TOUCH_BYTES 8
#define EVENTS_AHEAD 96

// PUSH shifts the signs of four lanes into the top of a result.
#define PUSH(lanes, result) \
	VMOVMSKPD lanes, DX  \
	SHRL      $4, result \
	SHLL      $28, DX    \
	ORL       DX, result

TEXT ·marksInVectors(SB), NOSPLIT, $0-24
	MOVQ  records+0(FP), SI
	MOVQ  touches+8(FP), DI
	MOVL  $8, CX
	VPXOR Y3, Y3, Y3

four:
	PREFETCHT0  (EVENTS_AHEAD*RECORD_BYTES)(SI)
	PREFETCHT0  (EVENTS_AHEAD*TOUCH_BYTES)(DI)
	VMOVDQU     (SI), Y0
	VPUNPCKHQDQ (2*RECORD_BYTES)(SI), Y0, Y0
	VPERMQ      $0xd8, Y0, Y0
	VPCMPEQB    Y3, Y0, Y0
	PUSH(Y0, AX)
	VMOVDQU     (DI), Y1
	VPCMPEQQ    TOUCH_BYTES(DI), Y1, Y1
	PUSH(Y1, BX)
	ADDQ        $(4*RECORD_BYTES), SI
	ADDQ        $(4*TOUCH_BYTES), DI
	DECL        CX
	JNZ         four

	NOTL AX
	NOTL BX
	MOVL AX, tradable+16(FP)
	MOVL BX, changed+20(FP)
	VZEROUPPER
	RET
