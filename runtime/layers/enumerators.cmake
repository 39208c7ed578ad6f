# Writes ENUMERATION(type) and VALUE(name) lines for the enumerations of the header INPUT.
file(STRINGS ${INPUT} lines REGEX "^(typedef enum |    UR_)")
list(FILTER lines EXCLUDE REGEX "_FORCE_UINT32|^    UR_FUNCTION_|^    UR_STRUCTURE_TYPE_|^    UR_BIT")
list(TRANSFORM lines REPLACE "^typedef enum ([a-z0-9_]+).*" "ENUMERATION(\\1)")
list(TRANSFORM lines REPLACE "^    (UR_[A-Z0-9_]+).*" "VALUE(\\1)")
list(JOIN lines "\n" text)
file(WRITE ${OUTPUT} "${text}\n")
