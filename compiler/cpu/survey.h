/* survey.h: what limits the plans for a region. */
#pragma once
#include "compiler/cpu/shapes.h"

typedef struct {
    unsigned size; /* instructions of one vector */
    bool has_sub_groups;
    bool ordered;     /* items must come in the order of their index */
    bool waits;       /* a loop may wait for another item, which lockstep would never let run */
    bool first_alone; /* running the group's first item has the effect of running all */
} us_survey;

us_survey us_survey_of(const us_cpu_kernel *k, LLVMValueRef item);
bool us_has_waiting_loop(us_ir *ir, const us_cfg *cfg);
bool us_is_sub_group_operation(LLVMValueRef in);
