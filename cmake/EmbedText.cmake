# Writes OUTPUT, a C file in which NAME points to the bytes of INPUT and a NUL.
# With no INPUT, NAME is a null pointer.

if(INPUT)
    file(READ ${INPUT} digits HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
    file(WRITE ${OUTPUT} "static const unsigned char text[] = {${bytes}0};\n"
                         "const char *const ${NAME} = (const char *)text;\n")
else()
    file(WRITE ${OUTPUT} "const char *const ${NAME} = 0;\n")
endif()
