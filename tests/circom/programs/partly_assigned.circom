pragma circom 2.2.0;

// An index that depends on a signal sees each assignment to its array, and does not list it again.
// CIRCOM IS WRONG: of a row that a signal chooses, it reads only the first element.
// INPUT: {"x": 1}
// PUBLIC: 82276607977 48326 4092 57 32844
// INPUT: {"x": 6}
// PUBLIC: 84135123008 59944 6554 78 41326

template Sum(n) {
    signal input in[n];
    signal output out;
    var sum = 0;
    for (var i = 0; i < n; i++) sum += in[i] * (i + 1);
    out <== sum;
}

template Chase(n, short) {
    signal input x;
    signal output chased, branched, looped, rows, ports;

    signal o[n];
    o[0] <-- x;
    for (var i = 1; i < n; i++) o[i] <-- o[x * 7919 % i] + i;
    chased <== Sum(n)(o);

    // Each element is assigned on both sides of a condition.
    signal b[short];
    b[0] <-- x;
    for (var i = 1; i < short; i++) {
        if (b[x % i] % 2 == 0) b[i] <-- b[(x + 1) % i] + i;
        else b[i] <-- b[(x + 2) % i] + 2 * i;
    }
    branched <== Sum(short)(b);

    // The first read after an assignment is inside a loop on signals, and the next is outside.
    signal l[short];
    l[0] <-- x;
    for (var i = 1; i < short; i++) {
        var sum = 0;
        for (var j = 0; j < x % 3; j++) sum += l[(x + j) % i];
        l[i] <-- sum + l[(i + x - 1) % i] + 1;
    }
    looped <== Sum(short)(l);

    signal g[short][2];
    g[0] <-- [x, 1];
    for (var i = 1; i < short; i++) {
        var row[2] = g[(x + 5) % i];
        g[i][0] <-- row[1] + g[(x + 7) % i][(x + i) % 2];
        g[i][1] <-- row[0] + i;
    }
    rows <== g[short - 1][0] + g[short - 2][1];

    component child = Sum(short);
    child.in[0] <== x;
    for (var i = 1; i < short; i++) child.in[i] <-- child.in[(x * 11 + 4) % i] + i;
    ports <== child.out;
}

component main = Chase(5000, 40);
