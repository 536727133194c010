mkdir node_modules && cp "$ROOT/tests/docs/comparators.circom" node_modules
cat > age.circom <<'END'
include "comparators.circom";
template Minor() {
    signal input age;
    signal output isMinor;
    isMinor <== LessThan(8)([age, 18]);
}
component main = Minor();
END
llzk build age.circom -l node_modules
(echo 'include "comparators.circom"; template T() { signal input amount, limit;'; cat block-1.circom; \
  echo 'within === 1; } component main = T();') > main.circom
