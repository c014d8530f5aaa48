#include "go_asm.h"
#include "textflag.h"

#define BOOK_BYTES (2*const_MaxDepth*Level__size)

// ITEM puts in DX the address of the event's item in a column.
#define ITEM(column, bytes) \
	IMUL3Q $(bytes), CX, DX \
	ADDQ   column(AX), DX

#define TWO_LINES(offset) \
	PREFETCHT0 (offset)(DX) \
	PREFETCHT0 (offset+64)(DX)

TEXT ·Prefetch(SB), NOSPLIT, $0-16
	MOVQ t+0(FP), AX
	MOVQ event+8(FP), CX
	ITEM(Tape_Exchange, 8)
	TWO_LINES(0)
	ITEM(Tape_Local, 8)
	TWO_LINES(0)
	ITEM(Tape_Records, Record__size)
	TWO_LINES(0)
	ITEM(Tape_Touches, Touch__size)
	PREFETCHT0 (DX)
	ITEM(Tape_UsedAt, 4)
	PREFETCHT0 (DX)

	// From the book before the event to the one after it.
	ITEM(Tape_Books, BOOK_BYTES)
	TWO_LINES(-BOOK_BYTES)
	TWO_LINES(128-BOOK_BYTES)
	TWO_LINES(256-BOOK_BYTES)
	TWO_LINES(384-BOOK_BYTES)
	RET

TEXT ·PrefetchTouches(SB), NOSPLIT, $0-8
	MOVQ best+0(FP), DX
	MOVQ $16, CX

book:
	PREFETCHT0 (DX)
	ADDQ       $BOOK_BYTES, DX
	DECQ       CX
	JNZ        book
	RET
