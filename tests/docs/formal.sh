(echo '(assert false)'; cat block-1.smt2) > false.smt2
llzk-smt-check false.smt2 | grep -F 'IsZero/outputs: unsat (expected unsat)'
