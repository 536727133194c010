echo 'template Main() { signal input x; signal output out <== x * x; } component main = Main();' > m.circom
llzk build m.circom && diff <(tr -d ' \n' < block-1.json) <(tr -d ' \n' < m.abi.json)
