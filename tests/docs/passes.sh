cp examples/powers/powers.llzk circuit.llzk
