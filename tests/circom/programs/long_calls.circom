pragma circom 2.2.0;

// Inlined at every call, `find` would leave more operations than the limit allows.
// CIRCOM REFUSES: it crashes on the array literal that is returned under a condition.
// INPUT: {"x": 1}
// PUBLIC: 529438611
// INPUT: {"x": 6}
// PUBLIC: 510028111
// REFUSED INPUT: {"x": 0}

function find(a, wanted, last) {
    assert(last == 0 || a[1] != 0);
    for (var i = 0; i < 100; i++) {
        var mixed = a[i] + wanted;
        for (var round = 0; round < 20; round++) mixed = (mixed * 31 + round) % 251;
        if (mixed < 9) return [i, mixed];
    }
    return [100, 0];
}

template Search(n) {
    signal input x;
    signal output out;
    signal a[100];
    for (var i = 0; i < 100; i++) a[i] <-- x * i * i % 1009;
    var sum = 0;
    for (var i = 0; i < n; i++) {
        var found[2] = find(a, x + i, x + i == n - 1);
        sum += found[0] * i + found[1];
    }
    out <-- sum;
}

component main = Search(6000);
