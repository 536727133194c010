cp examples/powers/powers.llzk circuit.llzk
llzk-opt circuit.llzk --emit-bytecode -o circuit.bc
