// beyondInGo, a vector of lanes at a time.
#include "go_asm.h"
#include "textflag.h"

DATA one<>(SB)/4, $1.0
GLOBL one<>(SB), RODATA|NOPTR, $4
DATA unsigned<>(SB)/4, $0x7fffffff
GLOBL unsigned<>(SB), RODATA|NOPTR, $4

#define TILE_BYTES 128
#define LESS_OR_EQUAL $0x12
#define GREATER_OR_EQUAL $0x1d

#define LOAD_LIMITS(longGate, shortGate, minLots, maxLots, ones, mask) \
	VBROADCASTSS Lookout_longGate(AX), longGate   \
	VBROADCASTSS Lookout_shortGate(AX), shortGate \
	VBROADCASTSS Lookout_minLots(AX), minLots     \
	VBROADCASTSS Lookout_maxLots(AX), maxLots     \
	VBROADCASTSS one<>(SB), ones                  \
	VBROADCASTSS unsigned<>(SB), mask

#define LOAD_SIGHT(scale, longShare, shortShare) \
	VBROADCASTSS sight_scale(BX), scale         \
	VBROADCASTSS sight_longShare(BX), longShare \
	VBROADCASTSS sight_shortShare(BX), shortShare

// SUM_HORIZONS adds every horizon's part to two vectors of sums, whose alphas are so many bytes apart. A scale that is
// no more than the least size, as a losing horizon's is, gives that size to every alpha.
#define SUM_HORIZONS(LOTS, ADD, bytes, scale, longShare, shortShare, lots, minLots, first, second) \
horizon:                                     \
	LOAD_SIGHT(scale, longShare, shortShare) \
	VUCOMISS X10, X3                         \
	JLS      least                           \
	LOTS(0)                                  \
	ADD(0, lots, first)                      \
	LOTS(bytes)                              \
	ADD(bytes, lots, second)                 \
	JMP      next                            \
least:                                       \
	ADD(0, minLots, first)                   \
	ADD(bytes, minLots, second)              \
next:                                        \
	ADDQ     $TILE_BYTES, SI                 \
	ADDQ     $sight__size, BX                \
	DECQ     CX                              \
	JNZ      horizon

#define LOTS_512(offset) \
	VMOVUPS offset(SI), Z0 \
	VADDPS  Z0, Z0, Z1     \
	VSUBPS  Z12, Z1, Z1    \
	VPANDD  Z13, Z1, Z1    \
	VMULPS  Z3, Z1, Z1     \
	VMAXPS  Z10, Z1, Z1    \
	VMINPS  Z11, Z1, Z1

#define ADD_512(offset, lots, sum) \
	VCMPPS       LESS_OR_EQUAL, offset(SI), Z8, K1    \
	VCMPPS       GREATER_OR_EQUAL, offset(SI), Z9, K2 \
	VFMADD231PS  Z4, lots, K1, sum                    \
	VFNMADD231PS Z5, lots, K2, sum

#define COMPARE_512(test, limit, result) \
	VCMPPS.BCST test, limit(AX), Z6, K1 \
	VCMPPS.BCST test, limit(AX), Z7, K2 \
	KMOVW       K1, CX                  \
	KMOVW       K2, DX                  \
	SHLL        $16, DX                 \
	ORL         DX, CX                  \
	MOVL        CX, result

TEXT ·beyondAVX512(SB), NOSPLIT, $0-24
	MOVQ l+0(FP), AX
	MOVQ first+8(FP), SI
	MOVQ Lookout_horizons(AX), CX
	LEAQ Lookout_sights(AX), BX
	LOAD_LIMITS(Z8, Z9, Z10, Z11, Z12, Z13)
	VPXORD Z0, Z0, Z0
	VMULPS (SI), Z0, Z6
	VMULPS 64(SI), Z0, Z7
	SUM_HORIZONS(LOTS_512, ADD_512, 64, Z3, Z4, Z5, Z1, Z10, Z6, Z7)
	COMPARE_512(LESS_OR_EQUAL, Lookout_lowest, low+16(FP))
	COMPARE_512(GREATER_OR_EQUAL, Lookout_highest, high+20(FP))
	VZEROUPPER
	RET

#define LOTS_256(offset) \
	VMOVUPS offset(SI), Y0 \
	VADDPS  Y0, Y0, Y1     \
	VSUBPS  Y12, Y1, Y1    \
	VANDPS  Y13, Y1, Y1    \
	VMULPS  Y3, Y1, Y1     \
	VMAXPS  Y10, Y1, Y1    \
	VMINPS  Y11, Y1, Y1

#define ADD_256(offset, lots, sum) \
	VCMPPS       LESS_OR_EQUAL, offset(SI), Y8, Y2    \
	VCMPPS       GREATER_OR_EQUAL, offset(SI), Y9, Y0 \
	VANDPS       lots, Y2, Y2                         \
	VANDPS       lots, Y0, Y0                         \
	VFMADD231PS  Y4, Y2, sum                          \
	VFNMADD231PS Y5, Y0, sum

// COMPARE_256 shifts 16 more lanes into the top of a result.
#define COMPARE_256(test, limit, result) \
	VBROADCASTSS limit(AX), Y2    \
	VCMPPS       test, Y2, Y6, Y0 \
	VCMPPS       test, Y2, Y7, Y1 \
	VMOVMSKPS    Y0, CX           \
	VMOVMSKPS    Y1, DX           \
	SHRL         $16, result      \
	SHLL         $16, CX          \
	SHLL         $24, DX          \
	ORL          CX, result       \
	ORL          DX, result

TEXT ·beyondAVX2(SB), NOSPLIT, $0-24
	MOVQ l+0(FP), AX
	MOVQ first+8(FP), DI
	LEAQ TILE_BYTES(DI), R10
	LOAD_LIMITS(Y8, Y9, Y10, Y11, Y12, Y13)

half:
	MOVQ   DI, SI
	MOVQ   Lookout_horizons(AX), CX
	LEAQ   Lookout_sights(AX), BX
	VXORPS Y0, Y0, Y0
	VMULPS (SI), Y0, Y6
	VMULPS 32(SI), Y0, Y7
	SUM_HORIZONS(LOTS_256, ADD_256, 32, Y3, Y4, Y5, Y1, Y10, Y6, Y7)
	COMPARE_256(LESS_OR_EQUAL, Lookout_lowest, R8)
	COMPARE_256(GREATER_OR_EQUAL, Lookout_highest, R9)
	ADDQ $64, DI
	CMPQ DI, R10
	JNE  half

	MOVL R8, low+16(FP)
	MOVL R9, high+20(FP)
	VZEROUPPER
	RET
