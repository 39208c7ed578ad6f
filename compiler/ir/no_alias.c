/* no_alias.c: gives each block of memory an alias scope.
 *
 *   before:  store %v, %c + i       after:  store %v, %c + i, !alias.scope C, !noalias A
 *            load %a + k                    load %a + k,      !alias.scope A, !noalias C
 *
 * A block is a known allocation, a local array or a private one. A pointer argument that is in no
 * known allocation may be in any, but is never local or private. */
#include "compiler/ir/build.h"
#include "compiler/ir/builtins.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/pointers.h"

#include <string.h>

/* The lists are quadratic in this; further blocks get no scope. */
enum { MAX_SCOPES = 48 };

typedef struct {
    LLVMValueRef root;   /* of local or private memory */
    unsigned allocation; /* of global memory; 0 for any */
    LLVMValueRef node;
} scope;

typedef struct {
    scope at[MAX_SCOPES];
    unsigned count;
} scopes;

static bool same_block(const scope *a, const scope *b)
{
    if (a->root && b->root && us_builtin_of(a->root) && us_builtin_of(b->root))
        return LLVMGetOperand(a->root, 0) == LLVMGetOperand(b->root, 0);
    return a->root == b->root && a->allocation == b->allocation;
}

static scope *scope_of(us_ir *ir, const us_specialization *known, scopes *all, LLVMValueRef in)
{
    LLVMValueRef pointer = us_access_pointer(in);
    LLVMValueRef root = pointer ? us_pointer_root(pointer) : NULL;
    if (!root)
        return NULL;
    scope wanted = {.allocation = us_known_allocation(ir, known, root)};
    if (us_opcode(root) == LLVMAlloca || us_builtin_of(root) == US_LOCAL_MEMORY)
        wanted.root = root;
    else if (us_argument_offset(ir, root) < 0)
        return NULL;
    for (unsigned i = 0; i < all->count; i++)
        if (same_block(&all->at[i], &wanted))
            return &all->at[i];
    if (all->count == MAX_SCOPES)
        return NULL;
    all->at[all->count] = wanted;
    return &all->at[all->count++];
}

static bool are_apart(const scope *a, const scope *b)
{
    return a != b && (a->root || b->root || (a->allocation && b->allocation));
}

static LLVMValueRef named_node(us_ir *ir, const char *name, LLVMValueRef domain)
{
    LLVMMetadataRef parts[] = {LLVMMDStringInContext2(ir->context, name, strlen(name)),
                               domain ? LLVMValueAsMetadata(domain) : NULL};
    return LLVMMetadataAsValue(ir->context,
                               LLVMMDNodeInContext2(ir->context, parts, domain ? 2 : 1));
}

void us_mark_no_alias(us_ir *ir, const us_specialization *known)
{
    scopes all = {0};
    US_EACH_INSTRUCTION (ir->kernel, in)
        scope_of(ir, known, &all, in);
    LLVMValueRef domain = named_node(ir, "memory", NULL);
    for (unsigned i = 0; i < all.count; i++)
        all.at[i].node = named_node(ir, us_text(ir, "block %u", i), domain);

    US_EACH_INSTRUCTION (ir->kernel, in) {
        scope *own = scope_of(ir, known, &all, in);
        if (!own)
            continue;
        LLVMValueRef others[MAX_SCOPES];
        unsigned count = 0;
        for (unsigned i = 0; i < all.count; i++)
            if (are_apart(own, &all.at[i]))
                others[count++] = all.at[i].node;
        us_set_metadata(ir, in, "alias.scope", &own->node, 1);
        us_set_metadata(ir, in, "noalias", others, count);
    }
}
