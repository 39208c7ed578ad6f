/* sarif.h: findings as a SARIF 2.1.0 log. */
#pragma once
#include <jansson.h>

/* The caller owns the result; NULL without memory. */
json_t *us_sarif_log(json_t *findings);
