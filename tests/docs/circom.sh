cat > main.circom <<'END'
function checked(n) {
    assert(n < 2);
    return n;
}
template Inner(n) {
    var m = checked(n);
}
template Outer(n) {
    component parts[n];
    for (var i = 0; i < n; i++) parts[i] = Inner(i);
}
component main = Outer(3);
END
! llzk build main.circom
