// `llzk.toml` names the libraries, for every tool and from any folder.
// RUN: mkdir -p %t/src/deep '%t/my libs' %t/other && cp %s %t/src/deep/main.circom
// RUN: echo 'template Square() { signal input x; signal output y <== x * x; }' > '%t/my libs/square.circom'
// RUN: not llzk build %t/src/deep/main.circom -o %t/out 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: cannot find `square.circom`

// RUN: printf '\357\273\277version = 1\r\nlibraries = [\r\n  "my libs", # ours\r\n]\r\n' > %t/llzk.toml
// RUN: llzk build %t/src/deep/main.circom -o %t/out | FileCheck %s
// RUN: cd %t/src/deep && llzk-circom main.circom | FileCheck %s
// RUN: cd %t/src && llzk profile - < deep/main.circom | FileCheck %s
// RUN: llzk-translate --circom-to-llzk %t/src/deep/main.circom > '%t/my libs/square.llzk'
// RUN: echo 'module attributes {llzk.lang} { include.from "square.llzk" as @lib function.def @f(%%s: !struct.type<@lib::@Square>) { function.return } }' > %t/src/user.llzk
// RUN: llzk-opt %t/src/user.llzk
// CHECK: 1 constraint,

// The command line comes first.
// RUN: echo 'template Square() { signal input x; signal z <== x * x; signal output y <== z * z; }' > %t/other/square.circom
// RUN: llzk build %t/src/deep/main.circom -l %t/other -o %t/out | FileCheck %s --check-prefix=FIRST
// FIRST: 2 constraints,

// RUN: for text in 'libraries = []' 'version = 2\nnew = 1' 'version = 1\nlibs = []' 'version = 1\nlibraries = ["gone"]' \
// RUN:   'version = 1\nlibraries = "src"' 'version = 1\nmains = ["src"]' 'version = ' '\377\376v\0'; do \
// RUN:   printf "$text" > %t/llzk.toml; (cd %t; not llzk build src/deep/main.circom 2>&1) || exit 1; done > %t.errors
// RUN: FileCheck %s --check-prefix=WRONG < %t.errors
// WRONG: llzk.toml:1:1: error: missing field `version`
// WRONG: llzk.toml:1:11: error: this release reads only version 1
// WRONG: llzk.toml:2:1: error: unknown field `libs`, expected one of `version`, `libraries`, `mains`
// WRONG: llzk.toml:2:14: error: there is no folder "gone"
// WRONG: llzk.toml:2:13: error: invalid type: string "src", expected a sequence
// WRONG: llzk.toml:2:10: error: there is no file "src"
// WRONG: llzk.toml:1:11: error:
// WRONG: error: cannot read llzk.toml: {{.*}}UTF-8

include "square.circom";

component main = Square();
