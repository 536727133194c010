cp examples/sudoku/sudoku.circom circuit.circom && cp examples/sudoku/input.json .
llzk-circom circuit.circom --r1cs --sym -o ceremony
(printf '#include <stdio.h>\n#include "llzk.h"\nvoid prove(const uint8_t *, size_t);\n'; \
  echo 'void f(const uint8_t *wgen, size_t wgen_size, const uint8_t *json, size_t json_size) {'; cat block-1.c; echo '}') > f.c
cc -Wall -Werror -c f.c -I "$ROOT/runtime/c/include"
