pragma circom 2.2.0;

// Each loop here would leave millions of operations if every access visited the whole array.
// INPUT: {"x": 0, "at": 1499}
// PUBLIC: 1285 826595223 3011 1072
// INPUT: {"x": 3, "at": 0}
// PUBLIC: 1071 575239597 2506 1913

template Long(n) {
    signal input x, at;
    signal output count, weighted, halved, chased;
    signal a[n];
    for (var i = 0; i < n; i++) a[i] <-- (x * i + i * i) % 7;

    // Writes at an index that depends on signals.
    var v[n], k = 0, sum = 0;
    for (var i = 0; i < n; i++) {
        if (a[i] != 0) {
            v[k] = a[i] + i;
            k++;
        }
    }

    // Loops on signals, over a copy that must leave `v` as it is.
    var w[n] = v;
    for (var i = 0; i < n; i++) {
        while (w[i] > 3) w[i] \= 2;
        sum += w[i];
    }
    halved <-- sum;
    sum = 0;
    for (var i = 0; i < n; i++) sum += v[i] * i;
    weighted <-- sum;
    count <-- k + v[at] - v[at];

    // Writes at known places, between reads at unknown ones.
    var t[n];
    sum = 0;
    for (var i = 0; i < n; i++) {
        t[i] = a[(a[i] * 100 + i) % n];
        sum += t[i \ (a[i] + 1)];
    }
    chased <-- sum;
}

component main = Long(1500);
