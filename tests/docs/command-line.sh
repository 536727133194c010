cp examples/multiplier/multiplier.llzk circuit.llzk && cp examples/multiplier/input.json .
mkdir -p project/{node_modules,circuits} && cp block-1.toml project/llzk.toml
cp examples/web/web.circom project/node_modules && echo 'include "web.circom";' > project/circuits/main.circom
llzk build project/circuits/main.circom -o project
