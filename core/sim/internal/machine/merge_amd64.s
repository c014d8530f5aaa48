#include "textflag.h"

// Y0 and Y1 have a block's limits, and Y2 and Y3 count the events that are before them.
#define COUNT(k) \
	VPBROADCASTQ k(BX)(CX*8), Y4; \
	VPCMPGTQ     Y4, Y0, Y5;      \
	VPCMPGTQ     Y4, Y1, Y4;      \
	VPSUBQ       Y5, Y2, Y2;      \
	VPSUBQ       Y4, Y3, Y3

// Each turn moves on whichever block ends first, without a branch, which the times would defeat.
//
// func mergeBlocks(earlier []int, present, times *int64, first int, back int64)
TEXT ·mergeBlocks(SB), NOSPLIT, $0-56
	MOVQ         earlier_base+0(FP), DI
	MOVQ         earlier_len+8(FP), DX
	MOVQ         present+24(FP), SI
	MOVQ         times+32(FP), BX
	MOVQ         first+40(FP), CX
	MOVQ         back+48(FP), R8
	DECQ         R8
	VMOVQ        R8, X6
	VPBROADCASTQ X6, Y6
	VPBROADCASTQ first+40(FP), Y2
	VMOVDQA      Y2, Y3
	XORQ         AX, AX

turn:
	VMOVDQU (SI)(AX*8), Y0
	VMOVDQU 32(SI)(AX*8), Y1
	VPSUBQ  Y6, Y0, Y0
	VPSUBQ  Y6, Y1, Y1
	COUNT(8)
	COUNT(16)
	COUNT(24)
	COUNT(32)
	COUNT(40)
	COUNT(48)
	COUNT(56)
	COUNT(64)
	VMOVDQU Y2, (DI)(AX*8)
	VMOVDQU Y3, 32(DI)(AX*8)

	// R9 is all ones if the present block stays. Otherwise the next one counts from CX.
	MOVQ         64(BX)(CX*8), R9
	ADDQ         R8, R9
	SUBQ         56(SI)(AX*8), R9
	SARQ         $63, R9
	VMOVQ        R9, X4
	VPBROADCASTQ X4, Y4
	VMOVQ        CX, X5
	VPBROADCASTQ X5, Y5
	VPBLENDVB    Y4, Y2, Y5, Y2
	VPBLENDVB    Y4, Y3, Y5, Y3
	LEAQ         8(AX)(R9*8), AX
	ANDQ         $8, R9
	ADDQ         R9, CX
	CMPQ         AX, DX
	JLT          turn
	VZEROUPPER
	RET
