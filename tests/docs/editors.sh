cp examples/division/division.circom examples/powers/powers.llzk .
nvim --headless -n -i NONE -u block-1.lua -l "$ROOT/tests/docs/neovim.lua"
mkdir helix && cp block-2.toml helix/languages.toml
for language in circom llzk; do XDG_CONFIG_HOME=$PWD hx --health $language | grep "llzk: .*/llzk" || exit; done
