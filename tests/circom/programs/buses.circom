// Buses: nested, with parameters and tags, in arrays, and as main's inputs and outputs.
// INPUT: {"k": 2, "paths": [{"points": [{"y": 1, "x": 2}, {"y": 3, "x": 4}], "weight": [5, 6]}, {"points": [{"y": 7, "x": 8}, {"y": 9, "x": 10}], "weight": [11, 12]}], "origin": {"y": 13, "x": 14}}
// PUBLIC: 3 4 1 2 6 5 9 10 7 8 14 2 26 28 14 16 62 8 1 2 3 4 5 6 7 8 9 10 11 12 13 14
// INPUT: {"k": 2, "paths": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], "origin": [13, 14]}
// PUBLIC: 3 4 1 2 6 5 9 10 7 8 14 2 26 28 14 16 62 8 1 2 3 4 5 6 7 8 9 10 11 12 13 14
// SYM: main.paths[1].points[0].x main.second.in.weight[1] main.bounded.at.y
pragma circom 2.2.0;

bus Point {
    signal y;
    signal x;
}

bus Path(n) {
    Point points[n];
    signal weight[2];
}

bus Bounded() {
    signal {limit} value;
    Point() {checked} at;
}

template Scale() {
    input Point p;
    signal input k;
    output Point {checked} q;
    q.x <== p.x * k;
    q.y <== p.y * k;
}

template Reverse(n) {
    input Path(n) in;
    output Path(n) out;
    for (var i = 0; i < n; i++) out.points[i] <== in.points[n - 1 - i];
    out.weight <== [in.weight[1], in.weight[0]];
}

template Slack() {
    input Bounded b;
    signal output out <== b.value.limit - b.value + b.at.x;
}

template Main() {
    signal input k;
    input Path(2) paths[2];
    input Point origin;
    output Path(2) reversed[2];
    output Point corners[2] <== [Scale()(origin, k), Scale()(paths[1].points[0], k)];

    reversed[0] <== Reverse(2)(paths[0]);
    component second = Reverse(2);
    second.in.points <== paths[1].points;
    second.in.weight[0] <== k;
    second.in.weight[1] <== origin.x;
    reversed[1] <== second.out;
    second.out.points[0] === paths[1].points[1];

    Bounded bounded;
    bounded.value.limit = 50;
    bounded.value <== k;
    bounded.at <== origin;
    signal output slack <== Slack()(bounded);
    signal output picked <-- paths[k - 1].points[k - 2].x;
}

component main {public [origin, paths]} = Main();
