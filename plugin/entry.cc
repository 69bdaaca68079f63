/* Hangs the passes into LLVM's pipelines. There is no extension point beside the passes that place
 * and read counters, so those are met through the callbacks that surround every pass. */
#include "passes.h"
#include "shim.h"
#include "source_watch.h"

#include "abi/carry.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Transforms/Instrumentation/PGOInstrumentation.h>
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

using namespace llvm;

namespace
{

cl::opt<std::string> sample_option("hone-sample", cl::value_desc("profile"),
                                   cl::desc("Sample in bursts; names the file of -fprofile-use"));
cl::opt<std::string>
    carry_option("hone-carry", cl::value_desc("digest"),
                 cl::desc("Carry counts to edited functions, within `hone build`"));
cl::opt<std::string> versions_option("hone-versions", cl::value_desc("workloads"),
                                     cl::desc("Make code versions, within `hone build`"));
cl::opt<std::string> sources_option("hone-sources", cl::value_desc("paths"),
                                    cl::desc("The sources, from the folder where the build began"));
cl::opt<bool> map_option("hone-map", cl::desc("Write the program map of -fprofile-generate"));

cl::opt<std::string>
    predict_option("hone-predict", cl::value_desc("settings"),
                   cl::desc("Predict and follow indirect calls, within `hone build`"));
cl::opt<bool> classes_option("hone-classes", cl::desc("Count the receivers of virtual calls"));
cl::opt<bool> type_tests_option("hone-own-type-tests", cl::desc("Type tests only name messages"));
cl::opt<bool> lines_option("hone-own-lines",
                           cl::desc("Places that are only tracked serve the map"));
cl::opt<bool> prune_option("hone-prune",
                           cl::desc("Prune counters even with -hone-map, and report"));

/* Returns what it was. */
bool count_vtables(bool wanted)
{
    auto *option =
        static_cast<cl::opt<bool> *>(cl::getRegisteredOptions()["enable-vtable-value-profiling"]);
    bool was = *option;

    *option = wanted;
    return was;
}

bool label(LLVMModuleRef module)
{
    if (!map_option && sample_option.empty() && predict_option.empty())
        return false;
    if (map_option && classes_option)
        count_vtables(true);
    sends_label(module, {type_tests_option, lines_option});
    return true;
}

bool prune(LLVMModuleRef module)
{
    return prune_module(module, prune_option);
}

template <typename Unit, auto work> struct HonePass : PassInfoMixin<HonePass<Unit, work>> {
    PreservedAnalyses run(Unit &unit, AnalysisManager<Unit> &)
    {
        return work(wrap(&unit)) ? PreservedAnalyses::none() : PreservedAnalyses::all();
    }

    static bool isRequired()
    {
        return true;
    }
};

template <auto... work> struct AddPasses {
    template <typename... Ignored> void operator()(ModulePassManager &passes, Ignored...) const
    {
        (passes.addPass(HonePass<Module, work>()), ...);
    }
};

/* Context-sensitive profiles run the same passes a second time, which is left alone. */
struct Compile {
    ModuleAnalysisManager *analyses = nullptr;
    Sampler *sampler = nullptr;
    Versioner *versioner = nullptr;
    Predictor *predictor = nullptr;
    SourceWatch *watch = nullptr;
    bool watched = false;
    bool predicted = false, versioned = false, carried = false, done = false;

    void carry(Module &module)
    {
        carried = true;
        if (!carry_is_needed(wrap(&module)))
            return;

        std::unique_ptr<Module> copy(unwrap(LLVMCloneModule(wrap(&module))));
        PGOInstrumentationGen().run(*copy, *analyses);
        carry_onto(wrap(copy.get()));
        analyses->invalidate(*copy, PreservedAnalyses::none());
        analyses->clear(*copy, copy->getName());
    }

    bool has_vector_library(Module &module) const
    {
        return !module.empty() && analyses->getResult<FunctionAnalysisManagerModuleProxy>(module)
                                      .getManager()
                                      .getResult<TargetLibraryAnalysis>(*module.begin())
                                      .isFunctionVectorizable("sinf");
    }

    void watch_pass(decltype(source_watch_before) look, StringRef pass, const Any &unit) const
    {
        if (watch && (pass == "InstCombinePass" || pass == "SimplifyCFGPass"))
            look(watch, wrap(*any_cast<const Function *>(&unit)), pass == "InstCombinePass");
    }

    void watch_source(StringRef pass, const Any &unit)
    {
        if (!watched && (map_option || !sample_option.empty()) && any_cast<const Module *>(&unit)) {
            watched = true;
            watch = source_watch_begin(wrap(&module_of(unit)));
        }
        watch_pass(source_watch_before, pass, unit);
        if (watch && (pass == "PGOInstrumentationGen" || pass == "PGOInstrumentationUse"))
            source_watch_end(std::exchange(watch, nullptr));
    }

    void before(StringRef pass, const Any &unit)
    {
        watch_source(pass, unit);
        if (!versioned && !versions_option.empty() && pass == "PGOInstrumentationUse") {
            versioned = true;
            versioner = versions_copy(wrap(&module_of(unit)), versions_option.c_str(), STEADY_PATH);
        }
        if (!predicted && !predict_option.empty() && pass == "PGOInstrumentationUse") {
            predicted = true;
            predictor = predictor_open(wrap(&module_of(unit)), predict_option.c_str(), STEADY_PATH,
                                       !carry_option.empty());
        }
        if (!carried && !carry_option.empty() && pass == "PGOInstrumentationUse")
            carry(module_of(unit));
        if (done || sample_option.empty() || pass != "PGOInstrumentationUse")
            return;

        Module &module = module_of(unit);
        done = true;
        sampler = sampler_copy(wrap(&module), has_vector_library(module));
        if (!sampler)
            return;
        analyses->invalidate(module, PreservedAnalyses::none());
        /* Left on, it would make LLVM expect vtables in the profile that it applies. */
        bool counted_vtables = count_vtables(classes_option);
        PGOInstrumentationGen().run(module, *analyses);
        count_vtables(counted_vtables);
        analyses->invalidate(module, PreservedAnalyses::none());
        sampler_read(sampler);
    }

    void after(StringRef pass, const Any &unit)
    {
        watch_pass(source_watch_after, pass, unit);
        if (predictor && pass == "PGOInstrumentationUse")
            predictor_apply(std::exchange(predictor, nullptr));
        if (pass == "PGOIndirectCallPromotion") {
            outcomes_after_promotion(wrap(&module_of(unit)), predict_option.empty());
        } else if (pass == "InstrProfilingLoweringPass") {
            if (classes_option)
                vtables_tidy(wrap(&module_of(unit)));
            if (prune_option || !map_option)
                prune_prepare(wrap(&module_of(unit)));
            analyses->invalidate(module_of(unit), PreservedAnalyses::none());
        } else if (versioner && pass == "PGOInstrumentationUse") {
            analyses->invalidate(module_of(unit), PreservedAnalyses::none());
            versions_connect(std::exchange(versioner, nullptr));
        } else if (sampler) {
            if (pass != "PGOInstrumentationUse")
                return;
            analyses->invalidate(module_of(unit), PreservedAnalyses::none());
            sampler_connect(std::exchange(sampler, nullptr), sample_option.c_str());
        } else if (!done && map_option && pass == "PGOInstrumentationGen") {
            done = true;
            map_module(wrap(&module_of(unit)));
        } else if (!done && !sample_option.empty() && pass == "AnnotationRemarksPass") {
            done = true;
            shim_report_error(wrap((*any_cast<const Function *>(&unit))->getParent()),
                              "-hone-sample needs -fprofile-use with an IR profile");
        }
    }

    static Module &module_of(const Any &unit)
    {
        return const_cast<Module &>(**any_cast<const Module *>(&unit));
    }
};

void register_callbacks(PassBuilder &builder)
{
    using DropInlined = HonePass<Function, checks_drop_inlined>;
    auto compile = std::make_shared<Compile>();

    builder.registerAnalysisRegistrationCallback(
        [compile](ModuleAnalysisManager &analyses) { compile->analyses = &analyses; });
    if (PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks()) {
        callbacks->registerBeforeNonSkippedPassCallback(
            [compile](StringRef pass, const Any &unit) { compile->before(pass, unit); });
        callbacks->registerAfterPassCallback(
            [compile](StringRef pass, const Any &unit, const PreservedAnalyses &) {
                compile->after(pass, unit);
            });
    }

    builder.registerPipelineStartEPCallback(AddPasses<label>());
    builder.registerPipelineEarlySimplificationEPCallback(
        AddPasses<checks_reopen, targets_unlist, stack_link>());
    builder.registerCGSCCOptimizerLateEPCallback([](CGSCCPassManager &passes, OptimizationLevel) {
        passes.addPass(createCGSCCToFunctionPassAdaptor(DropInlined()));
    });
    builder.registerOptimizerEarlyEPCallback(AddPasses<checks_settle, copies_bind>());
    builder.registerOptimizerLastEPCallback(
        AddPasses<prune, updates_lower, layout_place, targets_list, outcomes_finish, jumps_order,
                  stand_ins_define>());

    /* Full LTO has points of its own, and none right after its inliner. */
    builder.registerFullLinkTimeOptimizationEarlyEPCallback(
        AddPasses<checks_reopen, targets_unlist, stack_link>());
    builder.registerPeepholeEPCallback(
        [](FunctionPassManager &passes, OptimizationLevel) { passes.addPass(DropInlined()); });
    builder.registerFullLinkTimeOptimizationLastEPCallback(
        AddPasses<checks_settle, copies_bind, layout_place, targets_list, outcomes_finish>());
}

} // namespace

const char *option_sources()
{
    return sources_option.c_str();
}

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo()
{
    return {LLVM_PLUGIN_API_VERSION, "Hone", "1", register_callbacks};
}
