/* Floating point. The two versions of a function are optimized apart, so they agree only where the
 * optimizer has no say in a result.
 *
 * It always has a little: it folds a multiply-add, or a call of libm, with other rounding than the
 * program would use. Such operations are pinned, in both versions, to what happens at run time.
 * Where flags or a pragma let it do more, speed depends on that, and the function is left. */
#include "sampler.h"

/* Their results are not correctly rounded. */
static bool calls_inexact(Value instruction)
{
    Value callee = callee_of(instruction);

    if (!callee || !LLVMIsDeclaration(callee))
        return false;

    const char *name = name_of(callee);
    for (const char *const *prefix = LIST("llvm.", "experimental.constrained.", "__"); *prefix;
         prefix++)
        name += text_starts_with(name, *prefix) ? strlen(*prefix) : 0;
    for (const char *const *stem =
             LIST("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh",
                  "asinh", "acosh", "atanh", "sincos", "exp", "exp2", "exp10", "expm1", "log",
                  "log2", "log10", "log1p", "pow", "powi", "cbrt", "erf", "hypot", "cabs");
         *stem; stem++)
        if (text_starts_with(name, *stem) &&
            text_matches(name + strlen(*stem), LIST("", "[fl]", ".*", "_finite", "[fl]_finite")))
            return true;
    return false;
}

static bool is_multiply_add(Value instruction)
{
    return calls_any(instruction, LIST("llvm.fmuladd.*"));
}

/* What a sum or a product is made of. */
static bool accumulates(Value instruction)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);

    return opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul ||
           calls_any(instruction, LIST("llvm.fmuladd.*", "llvm.fma.*"));
}

static bool rounds(Value instruction)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);

    return accumulates(instruction) || opcode == LLVMFDiv || opcode == LLVMFRem ||
           calls_inexact(instruction) ||
           calls_any(instruction,
                     LIST("sqrt", "sqrt[fl]", "llvm.sqrt.*", "llvm.vector.reduce.f[am][du]*",
                          "llvm.experimental.constrained.f*"));
}

static LLVMTypeKind element_kind(Value value)
{
    LLVMTypeRef type = LLVMTypeOf(value);

    return LLVMGetTypeKind(LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type)
                                                                       : type);
}

static bool is_float(Value value)
{
    LLVMTypeKind kind = element_kind(value);

    return kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind || kind == LLVMHalfTypeKind ||
           kind == LLVMBFloatTypeKind || kind == LLVMX86_FP80TypeKind || kind == LLVMFP128TypeKind;
}

static bool has_feature(Value function, const char *feature)
{
    Arena arena = {0};
    const char *features = text_attribute(&arena, function, "target-features");
    bool found = features && strstr(features, feature);

    arena_free(&arena);
    return found;
}

/* Any function may be inlined into one that can fuse. */
bool floats_may_fuse(LLVMModuleRef module)
{
    EACH_FUNCTION (function, module)
        if (!LLVMIsDeclaration(function) && has_feature(function, "+fma"))
            return true;
    return false;
}

static bool is_loose(const Sampler *sampler, Value instruction, bool uses_x87)
{
    LLVMFastMathFlags freedoms = LLVMFastMathAllowReassoc | LLVMFastMathNoSignedZeros |
                                 LLVMFastMathAllowReciprocal | LLVMFastMathApproxFunc |
                                 (sampler->may_fuse ? LLVMFastMathAllowContract : 0);

    if (!is_float(instruction) || !rounds(instruction))
        return false;
    /* The x87 rounds to a narrower type only where a value happens to be stored. */
    return (uses_x87 && element_kind(instruction) != LLVMX86_FP80TypeKind) ||
           (sampler->has_vector_library && calls_inexact(instruction)) ||
           (LLVMCanValueUseFastMathFlags(instruction) &&
            (LLVMGetFastMathFlags(instruction) & freedoms));
}

static bool changes_each_trip(Value address, Block header, unsigned depth)
{
    if (LLVMIsAPHINode(address))
        return LLVMGetInstructionParent(address) == header;
    if (!depth || !(LLVMIsAGetElementPtrInst(address) || LLVMIsACastInst(address) ||
                    LLVMIsABinaryOperator(address)))
        return false;
    for (int i = 0; i < LLVMGetNumOperands(address); i++)
        if (changes_each_trip(LLVMGetOperand(address, (unsigned)i), header, depth - 1))
            return true;
    return false;
}

/* A sum may be carried from trip to trip in a phi, in memory, or by a callee. */
static bool may_carry_sum(Value instruction, Block header)
{
    enum { DEPTH = 6 };
    Value callee = callee_of(instruction);

    if (LLVMIsAPHINode(instruction))
        return is_float(instruction) && LLVMGetInstructionParent(instruction) == header;
    if (LLVMIsAStoreInst(instruction))
        return is_float(LLVMGetOperand(instruction, 0)) &&
               !changes_each_trip(LLVMGetOperand(instruction, 1), header, DEPTH);
    if (!is_real_call(instruction) || (callee && has_attribute(callee, "noinline")))
        return false;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(instruction); i++)
        if (element_kind(LLVMGetOperand(instruction, i)) == LLVMPointerTypeKind)
            return true;
    return !callee || !LLVMIsDeclaration(callee);
}

static void note_reordering(void *context, Block block, Block header)
{
    EACH_INSTRUCTION (instruction, block)
        *(bool *)context |= may_carry_sum(instruction, header);
}

bool floats_are_loose(const Sampler *sampler, Value function)
{
    bool loose = false, uses_x87 = has_feature(function, "-sse2");

    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            if (is_loose(sampler, instruction, uses_x87))
                return true;
    shim_visit_vector_loops(function, note_reordering, &loose);
    return loose;
}

static bool fuses(Value call)
{
    LLVMTypeKind kind = element_kind(call);

    if (kind == LLVMHalfTypeKind)
        return has_feature(function_of(call), "+avx512fp16");
    return (kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind) &&
           has_feature(function_of(call), "+fma");
}

static Value fuse(Value call)
{
    LLVMTypeRef type = LLVMTypeOf(call);

    set_callee(call, LLVMGetIntrinsicDeclaration(
                         LLVMGetGlobalParent(function_of(call)),
                         LLVMLookupIntrinsicID("llvm.fma", strlen("llvm.fma")), &type, 1));
    return call;
}

/* The builder would fold constants, and twins must be instructions. */
static Value split(Value call)
{
    LLVMBuilderRef builder = build_before(call);
    Value product = LLVMBuildFMul(builder, call, LLVMGetOperand(call, 1), "");
    Value sum = LLVMBuildFAdd(builder, product, LLVMGetOperand(call, 2), "");

    LLVMSetOperand(product, 0, LLVMGetOperand(call, 0));
    LLVMDisposeBuilder(builder);
    LLVMReplaceAllUsesWith(call, sum);
    LLVMInstructionEraseFromParent(call);
    return sum;
}

static Value pin(Value instruction)
{
    if (is_multiply_add(instruction))
        return fuses(instruction) ? fuse(instruction) : split(instruction);
    if (calls_inexact(instruction) ||
        calls_any(instruction, LIST("llvm.experimental.constrained.fmuladd.*")))
        add_attribute(instruction, "nobuiltin");
    return instruction;
}

void floats_pin(Subject *subject)
{
    for (size_t i = 0; i < subject->twins.count; i++) {
        Twins *twins = &subject->twins.items[i];

        if (is_call(twins->fast) && is_float(twins->fast))
            *twins = (Twins){pin(twins->fast), pin(twins->slow)};
    }
}
