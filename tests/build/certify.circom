// A certificate is made, kept, and checked again without the source.
// RUN: llzk build %s -o O2 && llzk build %s -O0 --sym -o O0
// RUN: llzk certify %s O2/certify.r1cs -o kept | FileCheck %s
// RUN: llzk certify O0/certify.r1cs O2/certify.r1cs --certificate kept | FileCheck %s
// CHECK: certified: every solution of O2/certify.r1cs (5 constraints) extends to one of

// Any level can be certified, and another compiler's file can be the reference.
// RUN: llzk build %s -O1 -o O1 && llzk certify %s O1/certify.r1cs -O1
// RUN: llzk certify %s O2/certify.r1cs --against O0/certify.r1cs | FileCheck %s

// The file's own rows are judged. These have the same wires, and no check of `c`.
// RUN: sed '/^ *c \* c === c/d' %s > weak.circom && llzk build weak.circom
// RUN: not llzk certify %s weak.r1cs -o never 2>&1 | FileCheck %s --check-prefix=WEAK
// RUN: test ! -e never
// RUN: not llzk certify %s weak.r1cs -o ./weak.r1cs 2>&1 | grep -q 'is an input' && head -c 4 weak.r1cs | grep -q r1cs
// RUN: not llzk certify %s weak.r1cs --against weak.r1cs 2>&1 | grep -q 'the very rows'
// WEAK: constraint {{[0-9]+}} of the source at `-O0` is not shown to follow from weak.r1cs: (main.c) * (main.c) = main.c
// RUN: not llzk certify weak.circom weak.r1cs --against O0/certify.r1cs 2>&1 | FileCheck %s --check-prefix=MORE
// MORE: of O0/certify.r1cs is not shown to follow from weak.r1cs: (main.c) * (main.c) = main.c
// RUN: not llzk certify O0/certify.r1cs weak.r1cs --certificate kept

// RUN: not llzk certify %s O1/certify.r1cs 2>&1 | FileCheck %s --check-prefix=OPTIONS
// OPTIONS: wires, and this source makes {{[0-9]+}}; use the source, the options and the version
// RUN: sed 's/main = /main {public [c]} = /' %s > public.circom
// RUN: not llzk certify public.circom O2/certify.r1cs 2>&1 | FileCheck %s --check-prefix=HEADER
// HEADER: differ in their number of public inputs
// RUN: head -c 40 kept > short
// RUN: not llzk certify O0/certify.r1cs O2/certify.r1cs --certificate short 2>&1 | FileCheck %s --check-prefix=SHORT
// SHORT: the certificate is wrong before byte {{[0-9]+}}: it ends too soon
// RUN: not llzk certify %s kept 2>&1 | FileCheck %s --check-prefix=FORM
// FORM: cannot read kept: it is not a `.r1cs` file

pragma circom 2.1.0;

template Bits(n) {
    signal input in;
    signal output out[n];
    var sum = 0;
    for (var i = 0; i < n; i++) {
        out[i] <-- (in >> i) & 1;
        out[i] * (out[i] - 1) === 0;
        sum += out[i] * 2 ** i;
    }
    sum === in;
}

template Main() {
    signal input a, c;
    component narrow = Bits(3), wide = Bits(8);
    narrow.in <== a;
    wide.in <== a + 3;
    c * c === c;
    signal output out <== a * (2 * c - 1);
}

component main = Main();
