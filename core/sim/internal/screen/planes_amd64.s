// planes.go in AVX2.
#include "textflag.h"

#define TILE_BYTES 128
#define SIDE_BYTES 80
#define BOOK_BYTES 160

// An integer below 2^52, put in the low bits of this double, adds itself to it.
DATA twoTo52<>(SB)/8, $0x4330000000000000
GLOBL twoTo52<>(SB), RODATA|NOPTR, $8

// SIZES gives the sizes of two levels of a book, as the bids' and then the asks'.
#define SIZES(book, level, x, y) \
	VMOVDQU     (book*BOOK_BYTES+level*8)(SI), x                   \
	VINSERTI128 $1, (book*BOOK_BYTES+SIDE_BYTES+level*8)(SI), y, y \
	VPSRLQ      $32, y, y

// LEVELS reads two levels of four books: the first into Y0 and Y2, the second into Y1 and Y3.
#define LEVELS(level) \
	SIZES(0, level, X4, Y4) \
	SIZES(2, level, X5, Y5) \
	SIZES(1, level, X6, Y6) \
	SIZES(3, level, X7, Y7) \
	VPUNPCKLQDQ Y6, Y4, Y0  \
	VPUNPCKHQDQ Y6, Y4, Y1  \
	VPUNPCKLQDQ Y7, Y5, Y2  \
	VPUNPCKHQDQ Y7, Y5, Y3

// Y8 and Y9 are the running sums, as doubles above 2^52: each has two books' bids, then their asks.
#define ADD(first, second) \
	VPADDQ first, Y8, Y8 \
	VPADDQ second, Y9, Y9

#define WRITE(horizon) \
	VPERM2F128 $0x20, Y9, Y8, Y4 \
	VPERM2F128 $0x31, Y9, Y8, Y5 \
	VSUBPD     Y10, Y4, Y4       \
	VSUBPD     Y10, Y5, Y5       \
	VADDPD     Y4, Y5, Y5        \
	VDIVPD     Y5, Y4, Y4        \
	VCVTPD2PSY Y4, X4            \
	VMOVUPS    X4, (horizon*TILE_BYTES)(DI)

// READ_AHEAD asks for two books, sooner than the processor would. An address past the last book does no harm.
#define READ_AHEAD(offset) \
	PREFETCHT0 (offset)(SI)     \
	PREFETCHT0 (offset+64)(SI)  \
	PREFETCHT0 (offset+128)(SI) \
	PREFETCHT0 (offset+192)(SI) \
	PREFETCHT0 (offset+256)(SI)

TEXT ·imbalanceInVectors(SB), NOSPLIT, $0-16
	MOVQ         books+0(FP), SI
	MOVQ         planes+8(FP), DI
	LEAQ         TILE_BYTES(DI), CX
	VBROADCASTSD twoTo52<>(SB), Y10

four:
	READ_AHEAD(16*BOOK_BYTES)
	READ_AHEAD(18*BOOK_BYTES)
	VMOVDQA Y10, Y8
	VMOVDQA Y10, Y9
	LEVELS(0)
	ADD(Y0, Y2)
	WRITE(0)
	ADD(Y1, Y3)
	WRITE(1)
	LEVELS(2)
	ADD(Y0, Y2)
	WRITE(2)
	ADD(Y1, Y3)
	LEVELS(4)
	ADD(Y0, Y2)
	WRITE(3)
	ADD(Y1, Y3)
	LEVELS(6)
	ADD(Y0, Y2)
	ADD(Y1, Y3)
	LEVELS(8)
	ADD(Y0, Y2)
	ADD(Y1, Y3)
	WRITE(4)
	ADDQ    $(4*BOOK_BYTES), SI
	ADDQ    $16, DI
	CMPQ    DI, CX
	JNE     four
	VZEROUPPER
	RET

#define EXTREME(pick, result) \
	pick         Y1, Y0, Y4     \
	pick         Y3, Y2, Y5     \
	pick         Y5, Y4, Y4     \
	VEXTRACTI128 $1, Y4, X5     \
	pick         X5, X4, X4     \
	VPSHUFD      $0x4e, X4, X5  \
	pick         X5, X4, X4     \
	VPSHUFD      $0xb1, X4, X5  \
	pick         X5, X4, X4     \
	VMOVSS       X4, result

TEXT ·extremesInVectors(SB), NOSPLIT, $0-16
	MOVQ    plane+0(FP), SI
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	VMOVDQU 64(SI), Y2
	VMOVDQU 96(SI), Y3
	EXTREME(VPMINUD, lowest+8(FP))
	EXTREME(VPMAXUD, highest+12(FP))
	VZEROUPPER
	RET
