// SPDX-License-Identifier: MIT
#include "symbol/unwind/unwind.h"

#include "base/perf_abi.h"

#if PT_HAVE_DWARF
#include <dwarf.h>
#include <elfutils/libdw.h>
#endif

#define NO_REGISTER 0xff

struct pt_unwind_arch {
	const char *names[2];
	uint32_t abi;
	uint8_t word, count, sp, fp;
	uint8_t perf_pc; /* the PERF_REG_* of the instruction pointer */
	bool pushes_return; /* a call always moves the stack pointer */
	uint64_t address_mask; /* leaves out a return address's signature */
	uint8_t from_perf[PT_REGISTERS]; /* DWARF numbers by PERF_REG_*; unused if they are alike */
};

#define X NO_REGISTER
static const struct pt_unwind_arch arches[] = {
	{ { "x86_64", "amd64" },
	  PERF_SAMPLE_REGS_ABI_64,
	  8,
	  17,
	  7,
	  6,
	  8,
	  true,
	  UINT64_MAX,
	  { 0, 3, 2,  1,  4,  5,  6,  7,  16, X, X, X, X, X, X, X,
	    8, 9, 10, 11, 12, 13, 14, 15, X,  X, X, X, X, X, X, X } },
	{ { "aarch64", "arm64" },
	  PERF_SAMPLE_REGS_ABI_64,
	  8,
	  32,
	  31,
	  29,
	  32,
	  false,
	  (1ULL << 48) - 1 },
};
#undef X

/* Most frames are a register plus an offset, with registers saved at offsets from that. */
struct pt_unwind_rule {
	void *row; /* the Dwarf_Frame, kept only if it has expressions */
	int32_t cfa_offset;
	uint8_t cfa_register, return_register, saved_count;
	bool outermost, signal;
	struct {
		int32_t offset;
		uint32_t number;
	} saved[];
};

const struct pt_unwind_arch *pt_unwind_arch(const char *name)
{
#if defined(__x86_64__)
	name = name && *name ? name : "x86_64";
#elif defined(__aarch64__)
	name = name && *name ? name : "aarch64";
#endif
	for (size_t i = 0; name && !PT_HOST_BIG_ENDIAN && i < PT_COUNT(arches); i++)
		if (!strcmp(name, arches[i].names[0]) || !strcmp(name, arches[i].names[1]))
			return &arches[i];
	return NULL;
}

bool pt_unwind_start(const struct pt_unwind_arch *arch, const struct pmutrace_record_sample *sample,
		     struct pt_frame *frame)
{
	const uint64_t *value = sample->user_registers;

	if (!arch || !value || !sample->user_stack_size || sample->user_abi != arch->abi)
		return false;
	*frame = (struct pt_frame){ .arch = arch,
				    .interrupted = true,
				    .stack = sample->user_stack,
				    .stack_size = sample->user_stack_size };
	for (uint64_t mask = sample->user_register_mask; mask; mask &= mask - 1, value++) {
		unsigned int bit = __builtin_ctzll(mask);
		uint8_t number = bit >= PT_REGISTERS ? NO_REGISTER :
				 arch->from_perf[1]  ? arch->from_perf[bit] :
						       bit;

		if (bit == arch->perf_pc)
			frame->pc = *value;
		if (number != NO_REGISTER)
			frame->registers[number] = *value;
	}
	frame->stack_start = frame->registers[arch->sp];
	return frame->pc && frame->stack_start;
}

static bool load(const struct pt_frame *frame, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - frame->stack_start;

	if (offset >= frame->stack_size || frame->stack_size - offset < sizeof(*value))
		return false;
	*value = pt_load64(frame->stack + offset, false);
	return true;
}

#if PT_HAVE_DWARF

static bool apply_binary(uint8_t atom, uint64_t *a, uint64_t b)
{
	switch (atom) {
	case DW_OP_plus:
		*a += b;
		return true;
	case DW_OP_minus:
		*a -= b;
		return true;
	case DW_OP_mul:
		*a *= b;
		return true;
	case DW_OP_and:
		*a &= b;
		return true;
	case DW_OP_or:
		*a |= b;
		return true;
	case DW_OP_shl:
		*a = b < 64 ? *a << b : 0;
		return true;
	case DW_OP_shr:
		*a = b < 64 ? *a >> b : 0;
		return true;
	case DW_OP_ge:
		*a = (int64_t)*a >= (int64_t)b;
		return true;
	case DW_OP_lt:
		*a = (int64_t)*a < (int64_t)b;
		return true;
	default:
		return false;
	}
}

/* The value that an operation with no operands pushes. */
static bool operand(const struct pt_frame *frame, const Dwarf_Op *op, uint64_t cfa, uint64_t *value)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		*value = frame->registers[op->atom - DW_OP_breg0] + op->number;
	else if ((op->atom == DW_OP_bregx || op->atom == DW_OP_regx) && op->number < PT_REGISTERS)
		*value = frame->registers[op->number] + (op->atom == DW_OP_bregx ? op->number2 : 0);
	else if (op->atom == DW_OP_call_frame_cfa)
		*value = cfa;
	else
		return false;
	return true;
}

/* The operations that PLT stubs, signal frames and realigned stacks use. */
static bool evaluate(const struct pt_frame *frame, const Dwarf_Op *ops, size_t count, uint64_t cfa,
		     uint64_t *result)
{
	uint64_t stack[16], value;
	size_t depth = 0;

	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		if (depth < PT_COUNT(stack) && operand(frame, op, cfa, &value))
			stack[depth++] = value;
		else if (depth && op->atom == DW_OP_plus_uconst)
			stack[depth - 1] += op->number;
		else if (depth && op->atom == DW_OP_deref && load(frame, stack[depth - 1], &value))
			stack[depth - 1] = value;
		else if (depth > 1 && apply_binary(op->atom, &stack[depth - 2], stack[depth - 1]))
			depth--;
		else if (op->atom != DW_OP_stack_value)
			return false;
	}
	if (depth)
		*result = stack[depth - 1];
	return depth;
}

static bool restore_by_row(struct pt_frame *frame, const struct pt_unwind_rule *rule)
{
	const struct pt_frame callee = *frame;
	Dwarf_Op room[3], *ops;
	uint64_t cfa, value;
	size_t count;

	if (dwarf_frame_cfa(rule->row, &ops, &count) || !evaluate(&callee, ops, count, 0, &cfa))
		return false;
	frame->registers[frame->arch->sp] = cfa;
	for (unsigned int number = 0; number < frame->arch->count; number++) {
		if (dwarf_frame_register(rule->row, number, room, &ops, &count) || !count)
			continue;

		bool is_value = ops[count - 1].atom == DW_OP_stack_value || ops->atom == DW_OP_regx;

		if (evaluate(&callee, ops, count, cfa, &value) &&
		    (is_value || load(&callee, value, &value)))
			frame->registers[number] = value;
		else if (number == rule->return_register)
			return false;
	}
	return true;
}

/* Fill the rule in, unless the row needs more than offsets. */
static bool simplify(Dwarf_Frame *row, const struct pt_unwind_arch *arch,
		     struct pt_unwind_rule *rule)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_cfa(row, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx ||
	    ops->number >= arch->count)
		return false;
	rule->cfa_register = ops->number;
	rule->cfa_offset = ops->number2;
	for (unsigned int number = 0; number < arch->count; number++) {
		/* A register that the row does not mention keeps its value. */
		if (dwarf_frame_register(row, number, room, &ops, &count) || !count)
			continue;
		if (ops->atom != DW_OP_call_frame_cfa || count != 2)
			return false;
		if (number == arch->sp && ops[1].atom == DW_OP_stack_value)
			continue;
		if (ops[1].atom != DW_OP_plus_uconst)
			return false;
		rule->saved[rule->saved_count].number = number;
		rule->saved[rule->saved_count++].offset = ops[1].number;
	}
	return true;
}

/* Before elfutils 0.189, libelf does not know zstd. Its data is then pointed at our own copy. */
static void unpack_debug_frame(struct pt_section *ours, struct pt_binary *binary)
{
	GElf_Shdr header;
	Elf_Scn *section = pt_binary_section(binary, ".debug_frame", &header);

	pt_section_open(ours, binary, ".debug_frame");
	if (ours->method != PT_SECTION_ZSTD || elf_compress(section, 0, 0) >= 0 ||
	    pt_section_read(ours, 0, ours->size).failed)
		return;
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;

	Elf_Data *views[] = { elf_rawdata(section, NULL), elf_getdata(section, NULL) };

	if (!views[0] || !views[1] || !gelf_update_shdr(section, &header))
		return;
	for (size_t i = 0; i < PT_COUNT(views); i++) {
		views[i]->d_buf = ours->bytes;
		views[i]->d_size = ours->size;
	}
}

/* libdw reads and unpacks every section that it knows, so the others are hidden while it looks. */
static Dwarf *open_debug_frame(struct pt_unwind_info *info, struct pt_binary *binary)
{
	static const char *const others[] = {
		".debug_info",	   ".debug_line",     ".debug_str",
		".debug_loc",	   ".debug_loclists", ".debug_ranges",
		".debug_rnglists", ".debug_macro",    ".debug_types"
	};
	GElf_Shdr headers[PT_COUNT(others)], hidden;
	Elf_Scn *sections[PT_COUNT(others)];

	if (!binary || !pt_binary_section(binary, ".debug_frame", &hidden))
		return NULL;
	if (!info->unpacked.bytes)
		unpack_debug_frame(&info->unpacked, binary);
	for (size_t i = 0; i < PT_COUNT(others); i++) {
		sections[i] = pt_binary_section(binary, others[i], &headers[i]);
		hidden = headers[i];
		hidden.sh_type = SHT_NOBITS;
		gelf_update_shdr(sections[i], &hidden);
	}

	Dwarf *dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);

	for (size_t i = 0; i < PT_COUNT(others); i++)
		gelf_update_shdr(sections[i], &headers[i]);
	return dwarf;
}

void pt_unwind_info_open(struct pt_unwind_info *info, struct pt_binary *binary,
			 struct pt_binary *debug)
{
	if (info->opened)
		return;
	info->eh_frame = dwarf_getcfi_elf(binary->elf);
	info->dwarf = open_debug_frame(info, binary) ?: open_debug_frame(info, debug);
	info->opened = true;
}

int pt_unwind_rule(struct pt_unwind_info *info, const struct pt_unwind_arch *arch, uint64_t address,
		   struct pt_arena *arena, const struct pt_unwind_rule **rule,
		   struct pmutrace_error **err)
{
	union {
		struct pt_unwind_rule rule;
		char room[sizeof(struct pt_unwind_rule) + PT_REGISTERS * 8];
	} draft = { 0 };
	PT_AUTOFREE Dwarf_Frame *row = NULL;
	Dwarf_Op room[3], *ops;
	size_t count;

	*rule = NULL;
	if (info->unpacked.no_memory)
		return pt_no_memory(err);
	if (dwarf_cfi_addrframe(info->eh_frame, address, &row) &&
	    (!info->dwarf || dwarf_cfi_addrframe(dwarf_getcfi(info->dwarf), address, &row)))
		return 0;

	int number = dwarf_frame_info(row, NULL, NULL, &draft.rule.signal);

	if (number < 0 || number >= arch->count ||
	    dwarf_frame_register(row, number, room, &ops, &count))
		return 0;
	draft.rule.return_register = number;
	/* This is how libdw says "undefined"; for "same value", ops is NULL. */
	draft.rule.outermost = !count && ops;
	if (!simplify(row, arch, &draft.rule)) {
		if (!pt_vec_push(&info->kept, row))
			return pt_no_memory(err);
		draft.rule.row = pt_take(row);
	}
	*rule = (void *)pt_arena_copy(arena, &draft,
				      sizeof(draft.rule) +
					      draft.rule.saved_count * sizeof(draft.rule.saved[0]));
	return *rule ? 0 : pt_no_memory(err);
}

void pt_unwind_info_free(struct pt_unwind_info *info)
{
	pt_vec_for_each (row, &info->kept)
		free(*row);
	pt_vec_free(&info->kept);
	if (info->eh_frame)
		dwarf_cfi_end(info->eh_frame);
	dwarf_end(info->dwarf);
	pt_section_free(&info->unpacked);
}

#else

static bool restore_by_row(struct pt_frame *frame, const struct pt_unwind_rule *rule)
{
	return false;
}

void pt_unwind_info_open(struct pt_unwind_info *info, struct pt_binary *binary,
			 struct pt_binary *debug)
{
}

int pt_unwind_rule(struct pt_unwind_info *info, const struct pt_unwind_arch *arch, uint64_t address,
		   struct pt_arena *arena, const struct pt_unwind_rule **rule,
		   struct pmutrace_error **err)
{
	*rule = NULL;
	return 0;
}

void pt_unwind_info_free(struct pt_unwind_info *info)
{
}

#endif

static bool restore_by_offsets(struct pt_frame *frame, const struct pt_unwind_rule *rule)
{
	uint64_t cfa = frame->registers[rule->cfa_register] + rule->cfa_offset;

	/* In an epilogue, a slot below the copy has been popped and its register is right. */
	for (unsigned int i = 0; i < rule->saved_count; i++) {
		uint32_t number = rule->saved[i].number;

		if (!load(frame, cfa + rule->saved[i].offset, &frame->registers[number]) &&
		    number == rule->return_register)
			return false;
	}
	frame->registers[frame->arch->sp] = cfa;
	return true;
}

bool pt_unwind_leave_signal(struct pt_frame *frame)
{
	/* In struct rt_sigframe: a siginfo, the start of a ucontext, and the fault address. */
	uint64_t saved = frame->registers[frame->arch->sp] + 128 + 176 + 8;

	for (unsigned int i = 0; i < PT_REGISTERS; i++, saved += 8)
		if (!load(frame, saved, &frame->registers[i]))
			return false;
	frame->interrupted = true;
	return load(frame, saved, &frame->pc);
}

/* For code with no unwind information, such as a JIT compiler's. */
static bool step_by_frame_pointer(struct pt_frame *frame)
{
	const struct pt_unwind_arch *arch = frame->arch;
	uint64_t fp = frame->registers[arch->fp];

	if (fp < frame->registers[arch->sp] || fp % arch->word ||
	    !load(frame, fp + arch->word, &frame->pc) ||
	    !load(frame, fp, &frame->registers[arch->fp]))
		return false;
	frame->registers[arch->sp] = fp + 2 * arch->word;
	frame->pc &= arch->address_mask;
	frame->interrupted = false;
	return frame->pc;
}

bool pt_unwind_step(struct pt_frame *frame, const struct pt_unwind_rule *rule,
		    enum pt_stack_end *end)
{
	const struct pt_unwind_arch *arch = frame->arch;
	uint64_t sp = frame->registers[arch->sp], pc = frame->pc;
	bool was_interrupted = frame->interrupted;

	*end = PT_STACK_NO_UNWIND_INFO;
	if (!rule)
		return step_by_frame_pointer(frame);
	if (rule->outermost) {
		*end = PT_STACK_WHOLE;
		return false;
	}
	if (rule->row ? !restore_by_row(frame, rule) : !restore_by_offsets(frame, rule)) {
		*end = PT_STACK_COPY_TOO_SHORT;
		return false;
	}
	frame->pc = frame->registers[rule->return_register] & arch->address_mask;
	frame->interrupted = rule->signal;
	if (!frame->pc) {
		*end = PT_STACK_WHOLE;
		return false;
	}
	/* Wrong information must not make it go round: only a leaf may share its caller's stack. */
	return frame->registers[arch->sp] > sp || rule->signal ||
	       (was_interrupted && !arch->pushes_return && frame->pc != pc);
}
