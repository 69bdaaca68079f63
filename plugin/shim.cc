#include "shim.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/IndirectCallVisitor.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ProfileSummaryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/ProfileData/InstrProfReader.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

using namespace llvm;

void shim_report_error(LLVMModuleRef module, const char *message)
{
    unwrap(module)->getContext().emitError(Twine("Hone's plugin: ") + message);
}

void shim_out_of_memory(void)
{
    report_bad_alloc_error("Hone's plugin ran out of memory");
}

char *shim_profile_name(LLVMValueRef function)
{
    return strdup(getIRPGOFuncName(*unwrap<Function>(function)).c_str());
}

struct ShimProfile {
    std::unique_ptr<IndexedInstrProfReader> reader;
};

ShimProfile *shim_profile_open(const char *path)
{
    auto reader = IndexedInstrProfReader::create(path, *vfs::getRealFileSystem());

    return errorToBool(reader.takeError()) ? nullptr : new ShimProfile{std::move(*reader)};
}

uint64_t shim_profile_weight(ShimProfile *profile)
{
    return profile->reader->getSummary(false).getTotalCount();
}

bool shim_profile_counters(ShimProfile *profile, const char *name, uint64_t hash,
                           uint64_t *counters, size_t count)
{
    std::vector<uint64_t> found;

    if (errorToBool(profile->reader->getFunctionCounts(name, hash, found)) || found.size() != count)
        return false;
    copy(found, counters);
    return true;
}

/* No hash is known yet, so a record shows by the error that its own is another. */
bool shim_profile_has(ShimProfile *profile, const char *name)
{
    std::vector<uint64_t> found;
    Error error = profile->reader->getFunctionCounts(name, 0, found);

    return InstrProfError::take(std::move(error)).first != instrprof_error::unknown_function;
}

size_t shim_profile_targets(ShimProfile *profile, const char *name, hone_value *targets,
                            size_t most, uint64_t *total)
{
    auto record = profile->reader->getInstrProfRecord(name, 0);
    size_t count = 0;

    *total = 0;
    if (errorToBool(record.takeError()) || !record->getNumValueSites(IPVK_IndirectCallTarget))
        return 0;
    for (const InstrProfValueData &target :
         record->getValueArrayForSite(IPVK_IndirectCallTarget, 0)) {
        *total += target.Count;
        if (count < most && target.Value) {
            targets[count].value = target.Value;
            targets[count++].count = target.Count;
        }
    }
    return count;
}

void shim_profile_close(ShimProfile *profile)
{
    delete profile;
}

const char *shim_tag(LLVMValueRef value, const char *kind)
{
    auto *instruction = dyn_cast<Instruction>(unwrap(value));
    MDNode *node = instruction ? instruction->getMetadata(kind)
                               : unwrap<GlobalObject>(value)->getMetadata(kind);

    return node ? cast<MDString>(node->getOperand(0))->getString().data() : nullptr;
}

void shim_set_tag(LLVMValueRef value, const char *kind, const char *text)
{
    LLVMContext &context = unwrap(value)->getContext();
    MDNode *node = MDNode::get(context, MDString::get(context, text));

    if (auto *instruction = dyn_cast<Instruction>(unwrap(value)))
        instruction->setMetadata(kind, node);
    else
        unwrap<GlobalObject>(value)->setMetadata(kind, node);
}

LLVMValueRef shim_vtable_of(LLVMValueRef call)
{
    return wrap(PGOIndirectCallVisitor::tryGetVTableInstruction(unwrap<CallBase>(call)));
}

void shim_release_foreign_vtables(LLVMModuleRef module)
{
    removeFromUsedLists(*unwrap(module), [](Constant *kept) {
        return isa<GlobalVariable>(kept) && kept->getName().starts_with("_ZTV") &&
               cast<GlobalVariable>(kept)->isDeclarationForLinker();
    });
}

uint64_t shim_hot_count(LLVMModuleRef module)
{
    return ProfileSummaryInfo(*unwrap(module)).getHotCountThreshold();
}

void shim_visit_counts(LLVMValueRef function, ShimCountVisitor *visit, void *context)
{
    Function &body = *unwrap<Function>(function);
    DominatorTree dominators(body);
    LoopInfo loops(dominators);
    BranchProbabilityInfo odds(body, loops);
    BlockFrequencyInfo frequencies(body, odds, loops);

    for (BasicBlock &block : body)
        visit(context, wrap(&block), frequencies.getBlockProfileCount(&block).value_or(0),
              loops.getLoopFor(&block));
}

void shim_visit_in_order(LLVMValueRef function,
                         void (*visit)(void *context, LLVMBasicBlockRef block), void *context)
{
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(unwrap<Function>(function)))
        visit(context, wrap(block));
}

bool shim_has_one_live_use(LLVMValueRef function)
{
    unwrap<Function>(function)->removeDeadConstantUsers();
    return unwrap<Function>(function)->hasOneUse();
}

void shim_move_before(LLVMValueRef instruction, LLVMValueRef other)
{
    Instruction *place = unwrap<Instruction>(other);

    unwrap<Instruction>(instruction)->moveBefore(*place->getParent(), place->getIterator());
}

/* For each function, LLVM 19 would walk all that its file's debug information lists. */
LLVMValueRef shim_clone(LLVMValueRef function)
{
    DISubprogram *scope = unwrap<Function>(function)->getSubprogram();
    DICompileUnit *unit = scope ? scope->getUnit() : nullptr;
    ValueToValueMapTy map;

    if (!unit)
        return wrap(CloneFunction(unwrap<Function>(function), map));

    auto globals = unit->getGlobalVariables();
    auto enums = unit->getEnumTypes();
    auto imports = unit->getImportedEntities();
    auto types = unit->getRetainedTypes();
    unit->replaceGlobalVariables(nullptr);
    unit->replaceEnumTypes(nullptr);
    unit->replaceImportedEntities(nullptr);
    unit->replaceRetainedTypes(nullptr);

    Function *copy = CloneFunction(unwrap<Function>(function), map);
    unit->replaceGlobalVariables(globals);
    unit->replaceEnumTypes(enums);
    unit->replaceImportedEntities(imports);
    unit->replaceRetainedTypes(types.get());
    return wrap(copy);
}

void shim_move_body(LLVMValueRef from, LLVMValueRef to)
{
    unwrap<Function>(to)->splice(unwrap<Function>(to)->end(), unwrap<Function>(from));
}

void shim_strip_debug_info(LLVMValueRef function)
{
    stripDebugInfo(*unwrap<Function>(function));
}

bool shim_only_tracks_places(LLVMModuleRef module)
{
    /* This range skips the units that emit nothing. */
    return unwrap(module)->debug_compile_units().empty();
}

void shim_set_section_prefix(LLVMValueRef function, const char *prefix)
{
    (void)unwrap<Function>(function)->setSectionPrefix(prefix);
}

bool shim_has_counts(LLVMValueRef function)
{
    return unwrap<Function>(function)->hasProfileData();
}

void shim_import_together(LLVMValueRef function, LLVMValueRef other)
{
    DenseSet<GlobalValue::GUID> imports = {unwrap<Function>(other)->getGUID()};

    if (auto count = unwrap<Function>(function)->getEntryCount())
        unwrap<Function>(function)->setEntryCount(*count, &imports);
}

void shim_add_constructor(LLVMValueRef function)
{
    appendToGlobalCtors(*unwrap<Function>(function)->getParent(), unwrap<Function>(function), 101);
}

bool shim_is_address_taken(LLVMValueRef function)
{
    return unwrap<Function>(function)->hasAddressTaken();
}

bool shim_may_inline(LLVMValueRef function)
{
    Function &body = *unwrap<Function>(function);

    return !body.isDeclaration() && body.hasExternalLinkage() && !body.isInterposable();
}

bool shim_binds_locally(LLVMValueRef function)
{
    return unwrap<Function>(function)->isDSOLocal() &&
           !unwrap<Function>(function)->isInterposable();
}

void shim_visit_loops(LLVMValueRef function, ShimLoopVisitor *visit, void *context)
{
    DominatorTree dominators(*unwrap<Function>(function));
    LoopInfo loops(dominators);

    for (BasicBlock &block : *unwrap<Function>(function))
        if (const Loop *loop = loops.getLoopFor(&block))
            visit(context, wrap(&block), wrap(loop->getHeader()),
                  loop->getParentLoop() ? wrap(loop->getParentLoop()->getHeader()) : nullptr);
}

bool shim_asks_for_vectors(LLVMBasicBlockRef latch)
{
    MDNode *hints = unwrap(latch)->getTerminator()->getMetadata(LLVMContext::MD_loop);

    return hints && (findOptionMDForLoopID(hints, "llvm.loop.vectorize.enable") ||
                     findOptionMDForLoopID(hints, "llvm.loop.vectorize.width"));
}

void shim_visit_vector_loops(LLVMValueRef function,
                             void (*visit)(void *context, LLVMBasicBlockRef block,
                                           LLVMBasicBlockRef header),
                             void *context)
{
    Function &body = *unwrap<Function>(function);

    if (none_of(body, [](BasicBlock &block) { return shim_asks_for_vectors(wrap(&block)); }))
        return;

    DominatorTree dominators(body);
    LoopInfo loops(dominators);
    for (Loop *loop : loops.getLoopsInPreorder())
        if (getBooleanLoopAttribute(loop, "llvm.loop.vectorize.enable") ||
            getIntLoopAttribute(loop, "llvm.loop.vectorize.width") > 1)
            for (BasicBlock *block : loop->blocks())
                visit(context, wrap(block), wrap(loop->getHeader()));
}

/* Told of no loops, LLVM skips the costly guess, and still sees what leaves the outermost. */
void shim_fix_costly_odds(LLVMValueRef function)
{
    const unsigned large_phi = 200;
    Function &body = *unwrap<Function>(function);

    if (none_of(body, [](BasicBlock &block) { return block.hasNPredecessorsOrMore(large_phi); }))
        return;

    DominatorTree dominators(body);
    LoopInfo loops(dominators), no_loops;
    BranchProbabilityInfo odds(body, no_loops);
    for (BasicBlock &block : body) {
        Instruction *end = block.getTerminator();
        const Loop *loop = loops.getLoopFor(&block);
        auto leaves_for_outer_loop = [&](BasicBlock *next) {
            return !loop->contains(next) && loops.getLoopFor(next);
        };

        if (loop && isa<BranchInst>(end) && end->getNumSuccessors() == 2 &&
            !end->hasMetadata(LLVMContext::MD_prof) &&
            none_of(successors(&block), leaves_for_outer_loop))
            end->setMetadata(
                LLVMContext::MD_prof,
                MDBuilder(body.getContext())
                    .createBranchWeights(odds.getEdgeProbability(&block, 0U).getNumerator(),
                                         odds.getEdgeProbability(&block, 1U).getNumerator()));
    }
}

bool shim_may_point_to_variable(LLVMValueRef value)
{
    SmallVector<const Value *> objects;

    if (unwrap(value)->getType()->isPointerTy())
        getUnderlyingObjects(unwrap(value), objects);
    return any_of(objects, [](const Value *object) { return isa<AllocaInst>(object); });
}

LLVMBasicBlockRef shim_split_block(LLVMValueRef instruction)
{
    Instruction *first = unwrap<Instruction>(instruction);

    return wrap(first->getParent()->splitBasicBlock(first->getIterator()));
}

LLVMBasicBlockRef shim_split_edge(LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    BasicBlock *predecessor = unwrap(from);

    return wrap(SplitBlockPredecessors(unwrap(to), predecessor, ""));
}

void shim_redirect_phis(LLVMBasicBlockRef block, LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    unwrap(block)->replacePhiUsesWith(unwrap(from), unwrap(to));
}

void shim_move_to_end(LLVMValueRef instruction, LLVMBasicBlockRef block)
{
    unwrap<Instruction>(instruction)->moveBefore(*unwrap(block), unwrap(block)->end());
}

void shim_join_values(LLVMValueRef one, LLVMValueRef other)
{
    Instruction *values[] = {unwrap<Instruction>(one), unwrap<Instruction>(other)};
    SmallVector<Use *> uses;
    SmallVector<PHINode *> added;
    SSAUpdater updater(&added);

    updater.Initialize(values[0]->getType(), "");
    for (Instruction *value : values) {
        updater.AddAvailableValue(value->getParent(), value);
        for (Use &use : value->uses())
            if (isa<PHINode>(use.getUser()) ||
                cast<Instruction>(use.getUser())->getParent() != value->getParent())
                uses.push_back(&use);
    }
    for (Use *use : uses)
        updater.RewriteUse(*use);
    if (!added.empty())
        updater.UpdateDebugValues(values[0]);
}

void shim_fold_branches(LLVMValueRef function)
{
    for (BasicBlock &block : *unwrap<Function>(function))
        ConstantFoldTerminator(&block);
    removeUnreachableBlocks(*unwrap<Function>(function));
}

LLVMValueRef shim_label_address(LLVMBasicBlockRef block)
{
    BlockAddress *address = BlockAddress::lookup(unwrap(block));

    if (address)
        address->removeDeadConstantUsers();
    return wrap(address);
}

void shim_replace_label(LLVMBasicBlockRef label, LLVMBasicBlockRef by)
{
    BlockAddress *address = BlockAddress::get(unwrap(label));

    address->replaceAllUsesWith(BlockAddress::get(unwrap(by)));
    address->destroyConstant();
}

void shim_keep(LLVMModuleRef module, LLVMValueRef *globals, size_t count, bool from_linker)
{
    SmallVector<GlobalValue *> kept;

    for (size_t i = 0; i < count; i++)
        kept.push_back(unwrap<GlobalValue>(globals[i]));
    if (count)
        (from_linker ? appendToUsed : appendToCompilerUsed)(*unwrap(module), kept);
}

void shim_delete_section(LLVMModuleRef module, const char *section)
{
    auto is_doomed = [section](Constant *constant) {
        return isa<GlobalVariable>(constant) &&
               cast<GlobalVariable>(constant)->getSection() == section;
    };

    removeFromUsedLists(*unwrap(module), is_doomed);
    for (GlobalVariable &global : make_early_inc_range(unwrap(module)->globals()))
        if (is_doomed(&global)) {
            global.removeDeadConstantUsers();
            global.eraseFromParent();
        }
    for (Function &function : *unwrap(module))
        function.removeDeadConstantUsers();
}
