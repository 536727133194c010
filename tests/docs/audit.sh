cp examples/is_zero/is_zero.llzk circuit.llzk && cp examples/division/division.circom circuit.circom
cp examples/web/web.circom m.circom && cp "$ROOT/tests/docs/comparators.circom" .
cat > age.circom <<'END'
include "comparators.circom";
template Adult() {
  signal input year, born;
  signal age;
  age <-- year - born;
  component range = Num2Bits(6);
  range.in <== age - 18;
}
component main = Adult();
END
! llzk audit age.circom -o out
