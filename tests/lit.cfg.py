# Lets LLVM's lit run the test files, with our binaries, `not` and `FileCheck` on the PATH.
import os

import lit.formats

config.name = "llzk"
config.test_format = lit.formats.ShTest(execute_external=True, preamble_commands=["rm -rf %t.d", "mkdir %t.d", "cd %t.d"])
config.suffixes = [".llzk", ".circom"]
config.excludes = ["Inputs", "programs", "refusals.circom"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.test_source_root, "..", "target", "lit")
config.environment["PATH"] = os.environ["PATH"]
