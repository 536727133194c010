llzk-smt-check block-1.smt2 | grep -F 'IsZero/outputs: unsat (expected unsat)'
