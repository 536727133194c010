pragma circom 2.1.0;

// Version 1 knew an array this long by a handle, if a signal indexed it.
template Main() {
    signal input at[3], value;
    signal output out[4];
    var cells[70000];
    cells[at[0]] = value;
    if (value > 10) cells[at[1]] = cells[at[0]] + 1;
    for (var i = 0; i < at[2]; i++) cells[i] += 100;
    out <-- [cells[at[0]], cells[at[1]], cells[1], cells[at[2]]];
}

component main = Main();
