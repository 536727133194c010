pragma circom 2.2.0;

// `<--` inside a loop on a signal. A signal that no iteration assigns is 0.
// CIRCOM REFUSES: it runs such a body twice, and finds some of these signals assigned twice.
// INPUT: {"n": 0}
// PUBLIC: 0 0 0 0 1 0 0 0 0 50
// INPUT: {"n": 3}
// PUBLIC: 3 9 21 49 1 2 4 8 2 50
// INPUT: {"n": 2}
// PUBLIC: 0 0 0 36 1 2 4 0 1 51
// REFUSED INPUT: {"n": 4}

template Square() {
    signal input in;
    signal output out <== in * in;
}

template Main() {
    signal input n;
    signal output found, squared, nested, fed, powers[4], last, either;
    for (var i = 0; i < n; i++) { if (i == 2) found <-- n; }
    squared <== found * found;

    for (var i = 0; i < n; i++) {
        for (var j = 0; j < i; j++) { if (i + j == 3) nested <-- 10 * i + j; }
    }

    component child = Square();
    for (var i = 0; i < n; i++) {
        for (var j = 0; j < n; j++) { if (i * j == 1) child.in <-- n + 4; }
    }
    fed <== child.out;

    // Each iteration reads what the one before assigned.
    for (var i = n - n; i <= n; i++) powers[i] <-- i == 0 ? 1 : 2 * powers[i - 1];

    for (var i = 0; i < n; i++) { if (i > 0) last <-- i; }

    if (n != 2) either <-- 50;
    else for (var i = 0; i < n; i++) { if (i < 2) either <-- either + 25 + i; }
}

component main = Main();
