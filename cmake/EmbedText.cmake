# Writes OUTPUT, a C file in which the array NAME holds the bytes of INPUT, if any, and a NUL.

if(INPUT)
    file(READ ${INPUT} digits HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," characters "${digits}")
endif()
file(WRITE ${OUTPUT} "#ifdef __cplusplus\nextern \"C\"\n#endif\nconst char ${NAME}[] = {${characters}0};\n")
