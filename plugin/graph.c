#include "graph.h"

#include "base/digest.h"
#include "sends.h"
#include "witnesses.h"

MarkKind mark_kind(Value instruction)
{
    Value callee = callee_of(instruction);
    const char *name = callee && LLVMGetIntrinsicID(callee) ? name_of(callee) : "";

    if (!text_starts_with(name, "llvm.instrprof."))
        return MARK_NONE;
    return text_ends_with(name, ".increment")        ? MARK_EDGE
           : text_ends_with(name, ".increment.step") ? MARK_SELECT
           : text_ends_with(name, ".value.profile")  ? MARK_VALUES
                                                     : MARK_NONE;
}

uint64_t mark_argument(Value mark, unsigned index)
{
    return LLVMConstIntGetZExtValue(LLVMGetOperand(mark, index));
}

uint32_t graph_number(const Graph *graph, Block block)
{
    size_t number = 0;

    index_find(&graph->block_numbers, block, &number);
    return (uint32_t)number;
}

size_t graph_site(const MappedFunction *mapped, Value mark)
{
    size_t site = mark_argument(mark, MARK_SITE);

    for (size_t kind = 0; kind < mark_argument(mark, MARK_VALUE_KIND); kind++)
        site += mapped->site_counts[kind];
    return site;
}

bool does_work(Value instruction)
{
    LLVMUseRef use = LLVMGetFirstUse(instruction);

    if (LLVMIsAPHINode(instruction) || LLVMIsAAllocaInst(instruction))
        return false;
    if (LLVMIsACastInst(instruction))
        return !use || LLVMGetNextUse(use) || !mark_kind(LLVMGetUser(use));
    return !is_call(instruction) || is_real_call(instruction) ||
           !calls_any(instruction, LIST("llvm.instrprof.*", "llvm.lifetime.*", "llvm.dbg.*",
                                        "llvm.assume", "llvm.experimental.noalias.*"));
}

/* Offsets of fields are left out, since adding one to a struct changes so many. */
static uint64_t fingerprint_of(Value instruction)
{
    uint64_t print = LLVMGetInstructionOpcode(instruction), number;
    Value callee = callee_of(instruction);

    if (callee && !LLVMGetIntrinsicID(callee))
        return table_mix(print, digest_name(name_of(callee)));
    if (LLVMIsAICmpInst(instruction))
        print = table_mix(print, LLVMGetICmpPredicate(instruction));
    if ((LLVMIsAICmpInst(instruction) || LLVMIsABinaryOperator(instruction)) &&
        read_integer(LLVMGetOperand(instruction, 1), &number))
        print = table_mix(print, number);
    return print;
}

/* What an instruction keeps when its block is split or its branch is turned around; 0 if it is too
 * common to tell anything. */
static uint64_t anchor_of(Value instruction)
{
    uint64_t opcode = LLVMGetInstructionOpcode(instruction), number;
    Value callee = callee_of(instruction);
    bool stores = opcode == LLVMStore;

    if (callee)
        return digest_name(name_of(callee));
    if (stores || opcode == LLVMLoad) {
        Value address = LLVMGetOperand(instruction, stores);

        if (LLVMIsAGlobalVariable(address) && LLVMGetLinkage(address) != LLVMPrivateLinkage)
            return table_mix(digest_name(name_of(address)), opcode);
    }
    if ((stores || LLVMIsAICmpInst(instruction) || LLVMIsABinaryOperator(instruction)) &&
        read_integer(LLVMGetOperand(instruction, !stores), &number))
        return table_mix(opcode, number);
    /* __builtin_expect moves the counters, and leaves the hash as it was. */
    if (opcode == LLVMBr &&
        LLVMGetMetadata(instruction, metadata_kind(context_of(instruction), "prof")))
        return opcode;
    return 0;
}

static bool leaps(Block block)
{
    Value end = LLVMGetBasicBlockTerminator(block);

    if (LLVMIsAInvokeInst(end))
        end = LLVMGetBasicBlockTerminator(LLVMGetNormalDest(end));
    return LLVMIsAUnreachableInst(end) || LLVMIsAResumeInst(end);
}

MappedLine place_of(Arena *arena, Value value, uint32_t block, const char *usual_file)
{
    Bytes file;
    unsigned line = source_line_of(value, &file);

    if (!file.size || !bytes_compare(file, bytes_of_text(usual_file)))
        return (MappedLine){block, line, usual_file};
    return (MappedLine){block, line, arena_text_n(arena, (const char *)file.data, file.size)};
}

/* Where LLVM has joined several paths, their jump has the line of just one of them. */
static bool is_shared_jump(Value instruction)
{
    LLVMUseRef way_in =
        LLVMGetFirstUse(LLVMBasicBlockAsValue(LLVMGetInstructionParent(instruction)));

    return LLVMIsABranchInst(instruction) && !LLVMIsConditional(instruction) && way_in &&
           LLVMGetNextUse(way_in);
}

static void describe_block(Arena *arena, Block block, uint32_t number, MappedFunction *mapped)
{
    MappedLine last = {.file = mapped->file};
    uint64_t print = 0;
    uint32_t size = 0, first_anchor = (uint32_t)mapped->anchors.count;

    EACH_INSTRUCTION (instruction, block) {
        if (!does_work(instruction))
            continue;
        size++;
        print = table_mix(print, fingerprint_of(instruction));

        uint64_t anchor = anchor_of(instruction);
        if (anchor)
            APPEND(arena, &mapped->anchors) = map_shorten(anchor);

        MappedLine place = place_of(arena, instruction, number, last.file);
        if (place.line && (place.line != last.line || place.file != last.file) &&
            !is_shared_jump(instruction))
            APPEND(arena, &mapped->lines) = last = place;
    }
    APPEND(arena, &mapped->blocks) =
        (MappedBlock){.size = size,
                      .fingerprint = map_shorten(print),
                      .first_anchor = first_anchor,
                      .hints = leaps(block) ? HINT_LEAPS : 0,
                      .anchor_count = (uint32_t)mapped->anchors.count - first_anchor};
}

/* A counter lies in a block that runs exactly as often as its edge. */
static MappedEdge counted_edge(Arena *arena, const Graph *graph, Block block)
{
    Value end = LLVMGetBasicBlockTerminator(block);
    uint32_t number = graph_number(graph, block);

    if (LLVMGetNumSuccessors(end) == 0)
        return (MappedEdge){number, BLOCK_EXIT, .counted = true};
    if (LLVMGetNumSuccessors(end) == 1)
        return (MappedEdge){number, graph_number(graph, LLVMGetSuccessor(end, 0)), .counted = true};

    Blocks before = predecessors_of(arena, block);
    return (MappedEdge){before.count ? graph_number(graph, before.items[0]) : BLOCK_ENTRY, number,
                        .counted = true};
}

static uint64_t edge_key(uint32_t from, uint32_t to)
{
    return (uint64_t)from << 32 | to;
}

static void add_if_uncounted(Arena *arena, const Table *counted, uint32_t from, uint32_t to,
                             MappedFunction *mapped)
{
    if (!table_has(counted, edge_key(from, to)))
        APPEND(arena, &mapped->edges) = (MappedEdge){.from = from, .to = to};
}

static void read_edges(Arena *arena, const Graph *graph, MappedFunction *mapped)
{
    Value *by_index = NEW(arena, Value, mapped->counter_count);
    Table counted = {0};

    for (size_t i = 0; i < graph->marks.count; i++)
        if (mark_kind(graph->marks.items[i]) != MARK_VALUES)
            by_index[mark_argument(graph->marks.items[i], MARK_INDEX)] = graph->marks.items[i];
    for (size_t i = 0; i < mapped->counter_count && by_index[i]; i++) {
        Block block = LLVMGetInstructionParent(by_index[i]);

        if (mark_kind(by_index[i]) == MARK_SELECT) {
            APPEND(arena, &mapped->selects) = graph_number(graph, block);
        } else {
            MappedEdge edge = counted_edge(arena, graph, block);

            APPEND(arena, &mapped->edges) = edge;
            table_add(arena, &counted, edge_key(edge.from, edge.to), i);
        }
    }
    add_if_uncounted(arena, &counted, BLOCK_ENTRY, BLOCK_FIRST, mapped);
    for (uint32_t from = BLOCK_FIRST; from < mapped->block_count; from++) {
        Value end = LLVMGetBasicBlockTerminator(graph->blocks[from]);

        if (!LLVMGetNumSuccessors(end))
            add_if_uncounted(arena, &counted, from, BLOCK_EXIT, mapped);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(end); i++)
            add_if_uncounted(arena, &counted, from, graph_number(graph, LLVMGetSuccessor(end, i)),
                             mapped);
    }
}

/* A call's mark stands just before it. */
static void read_site(Arena *arena, const Graph *graph, Value mark, MappedFunction *mapped)
{
    MappedSite *site = &mapped->sites.items[graph_site(mapped, mark)];
    Value call = LLVMGetNextInstruction(mark);

    site->kind = (ValueKind)mark_argument(mark, MARK_VALUE_KIND);
    site->place =
        place_of(arena, call, graph_number(graph, LLVMGetInstructionParent(mark)), mapped->file);
    site->signature = site->selector = "";
    if (site->kind == VALUES_CALL_TARGET && is_call(call)) {
        site->signature = signature_of(arena, call);
        site->selector = arena_text(arena, selector_of(call));
    }
}

static void read_sites(Arena *arena, const Graph *graph, MappedFunction *mapped)
{
    for (size_t i = 0; i < graph->marks.count; i++)
        if (mark_kind(graph->marks.items[i]) == MARK_VALUES) {
            mapped->site_counts[mark_argument(graph->marks.items[i], MARK_VALUE_KIND)]++;
            APPEND(arena, &mapped->sites) = (MappedSite){0};
        }
    vtables_link_sites(arena, graph, mapped);
    for (size_t i = 0; mapped->sites.count && i < graph->marks.count; i++)
        if (mark_kind(graph->marks.items[i]) == MARK_VALUES)
            read_site(arena, graph, graph->marks.items[i], mapped);
}

static unsigned read_traits(LLVMModuleRef module)
{
    enum { LOOP_ENTRIES_BIT = 55, ENTRY_FIRST_BIT = 58 };
    Value version = LLVMGetNamedGlobal(module, "__llvm_profile_raw_version");
    uint64_t word = version ? LLVMConstIntGetZExtValue(LLVMGetInitializer(version)) : 0;

    return (word >> ENTRY_FIRST_BIT & 1 ? TRAIT_ENTRY_FIRST : 0) |
           (word >> LOOP_ENTRIES_BIT & 1 ? TRAIT_LOOP_ENTRIES : 0);
}

static void read_identity(Arena *arena, Value function, Value mark, MappedFunction *mapped)
{
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    size_t length;
    const char *text =
        LLVMGetAsString(LLVMGetInitializer(LLVMGetOperand(mark, MARK_NAME)), &length);

    mapped->name = arena_text_n(arena, text, length);
    mapped->hash = mark_argument(mark, MARK_HASH);
    mapped->counter_count = mark_argument(mark, MARK_COUNTERS);
    mapped->traits = read_traits(module);
    text = LLVMGetSourceFileName(module, &length);

    MappedLine place = place_of(arena, function, 0, arena_text_n(arena, text, length));
    mapped->file = place.file;
    mapped->line = place.line;
}

/* Returns one of its counters, or NULL. */
static Value number_blocks(Arena *arena, Value function, Graph *graph, MappedFunction *mapped)
{
    Value counter = NULL;

    *mapped = (MappedFunction){.file = "", .block_count = BLOCK_FIRST, .by_llvm = true};
    *graph = (Graph){.blocks = NEW(arena, Block, BLOCK_FIRST + LLVMCountBasicBlocks(function))};
    EACH_BLOCK (block, function) {
        index_add(arena, &graph->block_numbers, block, mapped->block_count);
        graph->blocks[mapped->block_count++] = block;
        EACH_INSTRUCTION (instruction, block) {
            MarkKind kind = mark_kind(instruction);

            if (kind)
                APPEND(arena, &graph->marks) = instruction;
            if (kind == MARK_EDGE)
                counter = instruction;
        }
    }
    return counter;
}

static void read_code(Arena *arena, const Graph *graph, MappedFunction *mapped)
{
    for (uint32_t number = 0; number < BLOCK_FIRST; number++)
        APPEND(arena, &mapped->blocks) = (MappedBlock){0};
    for (uint32_t number = BLOCK_FIRST; number < mapped->block_count; number++)
        describe_block(arena, graph->blocks[number], number, mapped);
    read_edges(arena, graph, mapped);
}

bool graph_read(Arena *arena, Value function, Graph *graph, MappedFunction *mapped)
{
    Value counter = number_blocks(arena, function, graph, mapped);

    if (!counter)
        return false;
    read_identity(arena, function, counter, mapped);
    read_code(arena, graph, mapped);
    read_sites(arena, graph, mapped);
    witnesses_read(arena, function, graph, mapped);
    return true;
}

void graph_read_uncounted(Arena *arena, Value function, Graph *graph, MappedFunction *mapped)
{
    number_blocks(arena, function, graph, mapped);
    graph->marks.count = 0;
    read_code(arena, graph, mapped);
}

bool is_counted_by_llvm(Value function)
{
    return !LLVMIsDeclaration(function) && !has_attribute(function, "naked") &&
           !has_attribute(function, "noprofile") && !has_attribute(function, "skipprofile");
}
