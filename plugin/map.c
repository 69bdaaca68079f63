/* Writing the program map. It goes in as assembly, since IR has no way to ask for a section that is
 * not loaded. */
#include "graph.h"
#include "passes.h"
#include "sends.h"

#include "abi/notes.h"
#include "format/llvm_map.h"

bool map_suits(LLVMModuleRef module)
{
    return strstr(LLVMGetTarget(module), "linux");
}

void map_emit_piece(LLVMModuleRef module, Buffer *piece)
{
    Buffer assembly = {0};

    buffer_text(&assembly, ".pushsection " MAP_SECTION ",\"\",%progbits\n.ascii \"");
    for (size_t i = 0; i < piece->size; i++) {
        uint8_t byte = piece->data[i];
        const uint8_t octal[] = {'\\', '0' + byte / 64, '0' + byte / 8 % 8, '0' + byte % 8};

        buffer_add(&assembly, octal, sizeof octal);
    }
    buffer_text(&assembly, "\"\n.popsection\n");
    if (piece->exhausted || assembly.exhausted)
        shim_out_of_memory();
    LLVMAppendModuleInlineAsm(module, (const char *)assembly.data, assembly.size);
    buffer_free(piece);
    buffer_free(&assembly);
}

void map_emit(LLVMModuleRef module, ProgramMap *map)
{
    Buffer piece = {0};

    if (!map->functions.count)
        return;
    owners_read(module, true, map);
    vtables_read(module, map);
    llvm_map_write(map, &piece);
    piece.exhausted |= map->arena.exhausted;
    map_emit_piece(module, &piece);
}

void map_read(LLVMModuleRef module, ProgramMap *map)
{
    EACH_FUNCTION (function, module) {
        MappedFunction mapped;
        Graph graph;

        if (!LLVMIsDeclaration(function) && graph_read(&map->arena, function, &graph, &mapped))
            APPEND(&map->arena, &map->functions) = mapped;
    }
}

void map_module(LLVMModuleRef module)
{
    ProgramMap map = {0};

    if (!map_suits(module))
        return;
    map_read(module, &map);
    map_emit(module, &map);
    arena_free(&map.arena);
}
