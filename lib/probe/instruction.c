// SPDX-License-Identifier: MIT
#include "probe/instruction.h"

#include <elf.h>

#include "base/cursor.h"

/*
 * What follows each opcode of x86-64, sixteen to a line:
 *
 *	.  nothing		m  a ModRM operand	x  not valid
 *	b  1 byte		B  ModRM and b		p  it is a prefix
 *	z  2 or 4 bytes		Z  ModRM and z		r  it is a REX prefix
 *	w  2 bytes		t  as B or m, by ModRM	*  it begins a longer opcode
 *	e  3 bytes		T  as Z or m, by ModRM
 *	d  4 bytes		v  z, or 8 with REX.W	o  an address
 */
static const char one_byte[] = "mmmmbzxxmmmmbzx*"
			       "mmmmbzxxmmmmbzxx"
			       "mmmmbzpxmmmmbzpx"
			       "mmmmbzpxmmmmbzpx"
			       "rrrrrrrrrrrrrrrr"
			       "................"
			       "xx*mppppzZbB...."
			       "bbbbbbbbbbbbbbbb"
			       "BZxBmmmmmmmmmmmm"
			       "..........x....."
			       "oooo....bz......"
			       "bbbbbbbbvvvvvvvv"
			       "BBw.**BZe.w..bx."
			       "mmmmxxx.mmmmmmmm"
			       "bbbbbbbbddxb...."
			       "p.pp..tT......mm";
static const char after_0f[] = "mmmmx.....x.xm.B"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmxxxxmmmmmmmm"
			       "......x.*x*xxxxx"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "BBBBmmm.xxxxmmmm"
			       "dddddddddddddddd"
			       "mmmmmmmmmmmmmmmm"
			       "...mBmxx...mBmmm"
			       "mmmmmmmmmmBmmmmm"
			       "mmBmBBBm........"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm";

struct x86 {
	struct pt_cursor in;
	bool short_operand, short_address, wide, untracked, vector;
	uint8_t map; /* 0 for an opcode of one byte, 1 after 0f, and so on */
	uint8_t opcode, modrm, sib;
};

static void take_prefixes(struct x86 *x, struct pt_instruction *step)
{
	for (;;) {
		uint8_t byte = x->opcode = pt_cursor_u8(&x->in);

		if (one_byte[byte] != 'p' && one_byte[byte] != 'r')
			return;
		x->wide = (byte & 0xf8) == 0x48;
		x->short_operand |= byte == 0x66;
		x->short_address |= byte == 0x67;
		x->untracked |= byte == 0x3e;
		/* The lock prefix, and those of the segments other than FS and GS. */
		step->unprobeable |= byte == 0xf0 || (byte & 0xe7) == 0x26;
	}
}

/* Gives the letter for what follows the opcode. */
static char take_opcode(struct x86 *x)
{
	uint8_t first = x->opcode;

	if (one_byte[first] != '*')
		return one_byte[first];
	x->opcode = pt_cursor_u8(&x->in);
	x->map = 1;
	if (first == 0x0f && after_0f[x->opcode] != '*')
		return after_0f[x->opcode];
	x->vector = first != 0x0f;
	if (first == 0x0f) {
		x->map = x->opcode == 0x38 ? 2 : 3;
	} else if (first != 0xc5) {
		x->map = x->opcode & (first == 0x62 ? 7 : 31);
		pt_cursor_bytes(&x->in, first == 0x62 ? 2 : 1);
	}
	x->opcode = pt_cursor_u8(&x->in);
	if (x->map == 1 && strchr(".B", after_0f[x->opcode]))
		return after_0f[x->opcode];
	if (!x->map || x->map == 4 || x->map > 6)
		return 'x';
	return x->map == 3 ? 'B' : 'm';
}

static void take_operand(struct x86 *x)
{
	x->modrm = pt_cursor_u8(&x->in);

	unsigned int mode = x->modrm >> 6, base = x->modrm & 7;

	if (mode != 3 && base == 4)
		base = (x->sib = pt_cursor_u8(&x->in)) & 7;
	pt_cursor_bytes(&x->in, mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0);
}

static size_t immediate_size(const struct x86 *x, char form)
{
	size_t word = x->short_operand && !x->wide ? 2 : 4;
	bool is_test = (x->modrm >> 3 & 7) < 2;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'z':
	case 'Z':
		return word;
	case 't':
		return is_test;
	case 'T':
		return is_test ? word : 0;
	case 'v':
		return x->wide ? 8 : word;
	case 'o':
		return x->short_address ? 4 : 8;
	default:
		return 0;
	}
}

static enum pt_flow flow_of(const struct x86 *x)
{
	unsigned int opcode = x->opcode, extension = x->modrm >> 3 & 7;

	if (x->map)
		return !x->vector && x->map == 1 && opcode >> 4 == 8 ? PT_FLOW_JUMP :
								       PT_FLOW_ONWARD;
	if (opcode == 0xc2 || opcode == 0xc3)
		return PT_FLOW_RETURN;
	if (opcode == 0xe8)
		return PT_FLOW_CALL;
	if (opcode >> 4 == 7 || opcode >> 2 == 0xe0 >> 2 || opcode == 0xe9 || opcode == 0xeb)
		return PT_FLOW_JUMP;
	if (opcode != 0xff || extension < 2 || extension > 5)
		return PT_FLOW_ONWARD;
	if (extension < 4)
		return PT_FLOW_CALL_INDIRECT;
	/* Code that is not position-independent has jmp *table(,%reg,8). */
	return x->untracked || (x->modrm == 0x24 && (x->sib & 0xc7) == 0xc5) ?
		       PT_FLOW_JUMP_TABLE :
		       PT_FLOW_JUMP_INDIRECT;
}

static bool decode_x86(const uint8_t *code, size_t size, struct pt_instruction *step)
{
	struct x86 x = { pt_cursor(code, PT_MIN(size, PT_LONGEST_INSTRUCTION),
				   PT_HOST_BIG_ENDIAN) };

	take_prefixes(&x, step);

	char form = take_opcode(&x);

	if (strchr("mBZtT", form))
		take_operand(&x);

	size_t bytes = immediate_size(&x, form);
	const uint8_t *immediate = pt_cursor_bytes(&x.in, bytes);

	/* With these bits, 8f begins one of AMD's old XOP instructions. */
	if (!immediate || form == 'x' || (!x.map && x.opcode == 0x8f && x.modrm & 0x38))
		return false;
	step->length = x.in.at;
	step->flow = flow_of(&x);
	if (step->flow == PT_FLOW_CALL || step->flow == PT_FLOW_JUMP)
		step->distance = (int64_t)step->length +
				 (bytes == 1 ? (int8_t)*immediate :
					       (int32_t)pt_load32(immediate, PT_HOST_BIG_ENDIAN));
	step->adds = !x.map && x.wide && (x.opcode | 2) == 3 && x.modrm >> 6 == 3;
	step->if_not_above = step->flow == PT_FLOW_JUMP && x.opcode == (x.map ? 0x86 : 0x76);
	/* Vector instructions, traps and hlt. */
	step->unprobeable |=
		x.vector || (!x.map && (x.opcode >> 1 == 0xcc >> 1 || x.opcode == 0xf4));
	return true;
}

/* A signed field of an instruction that counts instructions, in bytes. */
static int64_t words_at(uint32_t word, unsigned int lowest, unsigned int bits)
{
	return (int64_t)((int32_t)(word << (32 - lowest - bits)) >> (32 - bits)) * 4;
}

static void decode_arm64(uint32_t word, struct pt_instruction *step)
{
	step->length = 4;
	if ((word & 0x7c000000) == 0x14000000) {
		step->flow = word >> 31 ? PT_FLOW_CALL : PT_FLOW_JUMP;
		step->distance = words_at(word, 0, 26);
	} else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) {
		step->flow = PT_FLOW_JUMP;
		step->distance = words_at(word, 5, 19);
		step->if_not_above = (word & 0xff00001f) == 0x54000009;
	} else if ((word & 0x7e000000) == 0x36000000) {
		step->flow = PT_FLOW_JUMP;
		step->distance = words_at(word, 5, 14);
	} else if (word >> 25 == 0x6b && (word >> 21 & 7) < 3) {
		static const enum pt_flow flows[] = { PT_FLOW_JUMP_INDIRECT, PT_FLOW_CALL_INDIRECT,
						      PT_FLOW_RETURN };

		step->flow = flows[word >> 21 & 7];
		/* The forms that authenticate a pointer. */
		step->unprobeable = word & 0x800;
	}
	step->adds = word >> 24 == 0x8b;
	/* Exclusive loads and stores, and traps. */
	step->unprobeable |= (word & 0x3f800000) == 0x08000000 || word >> 24 == 0xd4;
}

bool pt_instruction_decode(unsigned int machine, const uint8_t *code, size_t size,
			   struct pt_instruction *step)
{
	*step = (struct pt_instruction){ 0 };
	if (machine == EM_X86_64)
		return decode_x86(code, size, step);
	if (machine != EM_AARCH64 || size < 4)
		return false;
	decode_arm64(pt_load32(code, PT_HOST_BIG_ENDIAN), step);
	return true;
}
