cp examples/sudoku/sudoku.circom circuit.circom
llzk build circuit.circom -O0 && mv circuit.r1cs REFERENCE.r1cs
llzk build circuit.circom && mv circuit.r1cs FILE.r1cs && llzk certify circuit.circom FILE.r1cs -o FILE
echo 'template T() { signal input c, d; c * c === c; d * d === d; } component main = T();' > bit.circom
sed 's/c \* c === c/c * d === c/' bit.circom > weak.circom && llzk build weak.circom
! llzk certify bit.circom weak.r1cs
