#include "textflag.h"

// A record has 16 bytes, of which the last four are its action, side, flags and whether it is tradable.
//
// func listBlocks(listed, counts []uint16, records []tape.Record, touches []tape.Touch, action uint8)
TEXT ·listBlocks(SB), NOSPLIT, $0-97
	MOVQ         listed_base+0(FP), DI
	MOVQ         counts_base+24(FP), R8
	MOVQ         counts_len+32(FP), DX
	MOVQ         records_base+48(FP), SI
	MOVQ         touches_base+72(FP), BX
	MOVBLZX      action+96(FP), AX
	SHLL         $24, AX
	VMOVD        AX, X10
	VPBROADCASTD X10, Y10
	MOVQ         $0x0703060205010400, AX // which puts a block's records back in order
	VMOVQ        AX, X11
	VPMOVZXBD    X11, Y11
	VPXOR        Y12, Y12, Y12
	LEAQ         ·blockLists(SB), R9

	// CX is the block's first event, R10 counts those listed, and R11 is 1 if the event before is not tradable.
	MOVQ  $1, CX
	MOVQ  $1, R10
	XORL  R11, R11
	CMPB  15(SI), $0
	SETEQ R11

block:
	VMOVDQU   16(SI), Y0
	VMOVDQU   80(SI), Y1
	VSHUFPS   $0xdd, 48(SI), Y0, Y0
	VSHUFPS   $0xdd, 112(SI), Y1, Y1
	VSHUFPS   $0xdd, Y1, Y0, Y0
	VPERMD    Y0, Y11, Y0
	VPSRLD    $24, Y0, Y1
	VPCMPEQD  Y12, Y1, Y1
	VPSLLD    $24, Y0, Y0
	VPCMPEQD  Y10, Y0, Y0
	VPOR      Y1, Y0, Y0
	VMOVMSKPS Y0, AX
	VMOVMSKPS Y1, R12
	LEAL      (R11)(R12*2), R11
	ORL       R11, AX
	SHRL      $8, R11

	VMOVDQU   (BX)(CX*8), Y0
	VMOVDQU   32(BX)(CX*8), Y1
	VPCMPEQQ  -8(BX)(CX*8), Y0, Y0
	VPCMPEQQ  24(BX)(CX*8), Y1, Y1
	VMOVMSKPD Y0, R12
	VMOVMSKPD Y1, R13
	SHLL      $4, R13
	ORL       R13, R12
	NOTL      R12
	ORL       R12, AX
	MOVBLZX   AX, AX

	SHLL         $5, AX
	VMOVD        CX, X0
	VMOVD        R10, X1
	VPBROADCASTW X0, X0
	VPBROADCASTW X1, X1
	VPADDW       (R9)(AX*1), X0, X0
	VPADDW       16(R9)(AX*1), X1, X1
	VMOVDQU      X0, (DI)(R10*2)
	VMOVDQU      X1, (R8)(CX*2)
	MOVWLZX      30(R9)(AX*1), AX
	ADDQ         AX, R10
	ADDQ         $128, SI
	ADDQ         $8, CX
	CMPQ         CX, DX
	JLT          block
	VZEROUPPER
	RET

// func convertBest(values []float64, touches []tape.Touch, side int)
TEXT ·convertBest(SB), NOSPLIT, $0-56
	MOVQ      values_base+0(FP), DI
	MOVQ      values_len+8(FP), DX
	MOVQ      touches_base+24(FP), SI
	MOVQ      side+48(FP), AX
	IMULQ     $0x01010101, AX
	ADDQ      $0x06040200, AX
	VMOVQ     AX, X1
	VPMOVZXBD X1, Y1
	XORQ      CX, CX

block:
	VPERMD    (SI)(CX*8), Y1, Y0
	VCVTDQ2PD X0, Y0
	VMOVUPD   Y0, (DI)(CX*8)
	ADDQ      $4, CX
	CMPQ      CX, DX
	JLT       block
	VZEROUPPER
	RET

// Adding a small whole number to the bits of 1.5 × 2^52 adds it to that number.
//
// func convertSince(values []float64, times []int64, origin int64)
TEXT ·convertSince(SB), NOSPLIT, $0-56
	MOVQ         values_base+0(FP), DI
	MOVQ         values_len+8(FP), DX
	MOVQ         times_base+24(FP), SI
	MOVQ         $0x4338000000000000, AX
	VMOVQ        AX, X1
	SUBQ         origin+48(FP), AX
	VMOVQ        AX, X2
	VPBROADCASTQ X1, Y1
	VPBROADCASTQ X2, Y2
	XORQ         CX, CX

block:
	VPADDQ  (SI)(CX*8), Y2, Y0
	VSUBPD  Y1, Y0, Y0
	VMOVUPD Y0, (DI)(CX*8)
	ADDQ    $4, CX
	CMPQ    CX, DX
	JLT     block
	VZEROUPPER
	RET
