pragma circom 2.2.0;

bus Point() {
    signal x, y[2];
}

template Guard() {
    signal input in;
    signal inverse <-- 1 / (in - 7654321);
    inverse * (in - 7654321) === 1;
}

template Main() {
    signal input key;
    input Point() line[2];
    component guard = Guard();
    guard.in <== key;
    signal output out <== key * (line[0].x + line[1].y[1]);
    if (key == 1) log("schlüssel 🔑", key);
}

component main = Main();
