// Programs that must be refused, separated by rules. Each gets this first part in front of it, and
// one without a main component is the body of a template with inputs `a` and `b` and output `o`.
// The mark `//~` gives part of the message, on the line that the error or one of its notes names.
pragma circom 2.2.0;

template Id() { signal input in; signal output out <== in; }
template Pair() { signal input x, y; signal output p <== x, q <== y; }
template Bit() { signal input {binary} in; signal output out <== in; }
template Bound(n) { signal input in; signal output {max} out; out.max = n; out <== in; }
template Widest() { signal input {max} in[2]; signal output out <== in.max; }
bus Point() { signal x, y; }
bus Size() { signal x, y; }
// -----
o <== a * b * a; //~ error: the constraint is not quadratic
// -----
a * a === b * b; //~ error: the constraint is not quadratic
// -----
var half = a \ 2; //~ note: it depends on this
o <== half + 1; //~ error: the constraint is not quadratic
// -----
o <== a / b; //~ error: the constraint is not quadratic
// -----
var table[2] = [1, 2];
o <== table[a]; //~ error: the constraint is not quadratic
// -----
var x = 1;
if (a == 0) x = 2;
o <== x; //~ error: the constraint is not quadratic
// -----
signal s[2];
s[a] <== b; //~ error: an index depends on a signal
// -----
if (a == 0) { //~ error: a constraint is under a condition that depends on a signal
    o <== 1; //~ note: it is here
}
// -----
for (var i = 0; i < a; i++) { //~ error: a constraint is under a condition
    b === i; //~ note: it is here
}
// -----
if (a) { //~ error: an anonymous component is under a condition
    o <== Id()(b);
}
// -----
component c;
if (a) c = Id(); //~ error: the creation of a component is under a condition
// -----
if (a) { signal s; } //~ error: the declaration of a signal is under a condition
// -----
o <== a; //~ note: it is first assigned here
o <== b; //~ error: `o` is assigned twice
// -----
if (a) o <-- 1;
if (b) o <-- 2; //~ error: `o` is assigned twice
// -----
var i = 0;
while (i < a) { o <-- i; i++; } //~ error: a repeated assignment to a signal
// -----
component c = Id();
c.in <== a;
c.in <-- b; //~ error: `c.in` is assigned twice
// -----
a <== 1; //~ error: `a` is an input of this template
// -----
component c = Id();
c.in <== a;
c.out <== a; //~ error: `out` is an output of a subcomponent
// -----
component c[2];
c[1] = Pair(); //~ error: the input `c[1].y` is never assigned
c[1].x <== a;
// -----
component c = Pair();
c.x <== a;
o <== c.p; //~ error: an output of `c` is used before `c.y` is assigned
c.y <== b;
// -----
signal s[2];
s[0] <== a;
o <== s[1]; //~ error: `s[1]` is used before it is assigned
// -----
component c[2];
c[0].in <== a; //~ error: `c[0]` has not been given a template
// -----
component c[2];
c[0] = Id();
c[1] = Bit(); //~ error: a component cannot be both `Id` and `Bit`
// -----
component c = Id();
c.nothing <== a; //~ error: `c` has no input or output `nothing`
// -----
o <== Bit()(a); //~ error: the input `in` needs the tag `binary`
// -----
signal {binary} s <== a;
signal t <-- s;
o <== Bit()(t); //~ error: needs the tag `binary`
// -----
component c = Widest();
c.in[0] <== Bound(1)(a);
c.in[1] <== Bound(2)(b); //~ error: the tag `max` must have one value
// -----
signal {max} s <== a;
s.max = 3; //~ error: the tag `max` is set after its signal has a value
// -----
signal {max} s <== a;
o <== s.max; //~ error: the tag `max` has no value
// -----
signal input {binary} c; //~ error: an input of the main component cannot have tags
// -----
signal s[3] <== [a, b]; //~ error: one side is an array [3], and the other is an array [2]
// -----
var x = [1, 2]; //~ error: the sizes do not match
// -----
Point p;
p.x <== a;
p.y <== b;
Size s <== p; //~ error: one side is a bus `Size` of 2 signals, and the other is a bus `Point`
// -----
o <== Pair()(a, b); //~ error: the number of outputs of `Pair` is 2, not 1
// -----
(o, _) <== Pair()(a); //~ error: the number of inputs of `Pair` is 2, not 1
// -----
(o, _) <== (Pair()(a, b), a); //~ error: a tuple of 3 is assigned to one of 2
// -----
var x, y;
(x, y) = (1, (2, 3)); //~ error: a tuple of 3 is assigned to one of 2
// -----
for (var i = 0; i < a; i++) { if (i == 0) o <-- b; } //~ note: it is first assigned here
o <-- 1; //~ error: `o` is assigned twice
// -----
var table[2] = [1, 2];
o <== a ? table[2] : 1; //~ error: the constraint is not quadratic
// -----
component c = Id();
c.in <== a;
o <== Bit()(c.in); //~ error: the input `in` needs the tag `binary`
// -----
o <== Id()(a) + 1; //~ error: an anonymous component must be all that is assigned
// -----
o <-- Id()(a); //~ error: an anonymous component's outputs take `<==`
// -----
var x[2];
o <== x[2]; //~ error: index 2 is out of range for 2 elements
// -----
var x[a]; //~ error: the size of an array cannot depend on a signal
// -----
o <== Bound(a)(b); //~ error: the argument of a template or bus cannot depend on a signal
// -----
o <== a / 0; //~ error: division by zero
// -----
if (a == 7) assert(0); //~ error: the assertion does not hold
// -----
for (var i = 0; i < 2; i++) { signal s; } //~ error: cannot be declared in a loop
// -----
if (0) o = 1; //~ error: a signal is assigned with `<==` or `<--`
// -----
var x;
x <== a; //~ error: a variable is assigned with `=`
// -----
{ var x = 1; }
o <== x; //~ error: `x` is not declared
// -----
var a; //~ error: `a` is declared twice
// -----
o <== nothing(1); //~ error: there is no function named `nothing`
// -----
o <== Id(1)(a); //~ error: `Id` takes 0 arguments, not 1
// -----
return 1; //~ error: only a function can return
// -----
o <== a //~ error: expected `;`, found `var`
var x;
// -----
o <== (a + ); //~ error: expected an expression, found `)`
// -----
function unused() { return [0x1, 0x2g]; } //~ error: expected an expression, found `0x2g`
component main = Id();
// -----
function f(n) { //~ error: some paths through `f` do not return
    if (n) return 1;
}
component main = Bound(f(1));
// -----
function f(n) {
    n === 1; //~ error: a function cannot hold a constraint
    return n;
}
component main = Bound(f(1));
// -----
function checked(n) {
    assert(n < 2); //~ error: the assertion does not hold
    return n;
}
template Inner(n) {
    var x = checked(n); //~ note: in this call of `checked`
}
template Outer(n) {
    component parts[n];
    for (var i = 0; i < n; i++) parts[i] = Inner(i); //~ note: in `parts[2]`, an instance of `Inner(2)`
}
component main = Outer(3); //~ note: in `main`, an instance of `Outer(3)`
// -----
function limbs(x, k) {
    assert(k <= 4); //~ error: the assertion does not hold
    for (var i = 0; i < k; i++) x = x \ 2;
    return x;
}
function outer(x, k) { return limbs(x, k); } //~ note: in this call of `limbs`
template User() { signal input a; signal output o <-- outer(a, 5); }
component main = User();
// -----
function halved(x) {
    for (var i = 0; i < 3; i++) x = x \ 2; //~ note: it depends on this
    return x;
}
template User() {
    signal input a;
    signal output o <== halved(a); //~ error: the constraint is not quadratic
}
component main = User();
// -----
signal s[3];
var x = a;
for (var i = 0; i < 9000; i++) {
    x = (x * x + i) % 101;
    if (i % 2000 == 0) s[i \ 2000 % 3] <-- x; //~ error: `s[0]` is assigned twice
}
// -----
signal s[2];
var x = a;
for (var i = 0; i < 9000; i++) {
    x = (x * x + i) % 101;
    if (i == 8000) x += s[1]; //~ error: `s[1]` is used before it is assigned
}
// -----
var t[3];
t[0] = 1; t[1] = 2; t[2] = 3;
t[3] = 4; //~ error: index 3 is out of range for 3 elements
// -----
var t[3];
t[0] = 1; t[1] = 2; t[2] = 3;
u[0] = 4; //~ error: `u` is not declared
// -----
signal s[4];
s[0] = 1; s[1] = 2; s[2] = 3; s[3] = 4; //~ error: a signal is assigned with `<==` or `<--`
// -----
component main {public [out]} = Id(); //~ error: `out` is not an input of the main component
// -----
component main = Id(); //~ note: the first is here
component main = Id(); //~ error: a second main component
// -----
function Id() { return 1; } //~ error: `Id` is defined twice
component main = Pair();
// -----
template custom Gate() { signal input x; } //~ error: custom templates are not supported
template User() { signal input a; Gate()(a); }
component main = User();
