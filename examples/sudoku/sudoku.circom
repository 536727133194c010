// Proves that the prover can solve a public Sudoku, and reveals nothing of the solution.
pragma circom 2.2.0;

// Which of the digits 1 to 9 a value is. Any other value fails.
template Digit() {
    signal input value;
    signal output {flag} is[9];

    var (count, digit) = (0, 0);
    for (var i = 0; i < 9; i++) {
        is[i] <-- value == i + 1;
        is[i] * (is[i] - 1) === 0;
        count += is[i];
        digit += (i + 1) * is[i];
    }
    count === 1;
    digit === value;
}

// Nine cells have each digit once. A sum counts only if its terms are 0 or 1, hence the tag.
template EachDigitOnce() {
    signal input {flag} cells[9][9];

    for (var digit = 0; digit < 9; digit++) {
        var count = 0;
        for (var cell = 0; cell < 9; cell++) count += cells[cell][digit];
        count === 1;
    }
}

template Sudoku() {
    signal input puzzle[9][9]; // 0 for an empty cell
    signal input solution[9][9];

    component rows[9], columns[9], boxes[9];
    for (var i = 0; i < 9; i++) {
        (rows[i], columns[i], boxes[i]) = (EachDigitOnce(), EachDigitOnce(), EachDigitOnce());
    }

    component digits[9][9];
    for (var y = 0; y < 9; y++) {
        for (var x = 0; x < 9; x++) {
            puzzle[y][x] * (puzzle[y][x] - solution[y][x]) === 0;

            digits[y][x] = Digit();
            digits[y][x].value <== solution[y][x];
            rows[y].cells[x] <== digits[y][x].is;
            columns[x].cells[y] <== digits[y][x].is;
            boxes[y \ 3 * 3 + x \ 3].cells[y % 3 * 3 + x % 3] <== digits[y][x].is;
        }
    }
}

component main {public [puzzle]} = Sudoku();
