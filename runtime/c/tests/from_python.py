"""from_python.py LIBRARY PROGRAM.wgen EXPECTED.wtns: uses the shared library through ctypes.

The program is that of tests/witness/Inputs/stored.circom.
"""

import sys
from ctypes import CDLL, byref, c_char_p, c_size_t, c_void_p, string_at
from pathlib import Path

library = CDLL(sys.argv[1])
program_bytes, expected = (Path(name).read_bytes() for name in sys.argv[2:])
for name in ["program_load", "witness_compute", "witness_bytes"]:
    getattr(library, f"llzk_{name}").restype = c_void_p
library.llzk_witness_size.restype = c_size_t
library.llzk_error_text.restype = library.llzk_witness_log.restype = c_char_p


def create(function, *args):
    """What the function makes, or the text of its error."""
    made = c_void_p(1)
    error = c_void_p(function(*args, byref(made)))
    if not error:
        return made
    text = library.llzk_error_text(error).decode()
    library.llzk_error_free(error)
    assert not made
    return text


def load(data):
    return create(library.llzk_program_load, data, c_size_t(len(data)))


def compute(program, json):
    return create(library.llzk_witness_compute, program, json, c_size_t(len(json)))


assert "damaged" in load(program_bytes[:-1])
assert "llzk build" in load(b"wgen\1" + program_bytes[5:])
assert "null" in compute(None, b"{}")
program = load(program_bytes)
assert "`y` is missing" in compute(program, b'{"x": 90}')
refusal = compute(program, b'{"x": 7654321, "y": 5}')
assert "does not hold" in refusal and "7654321" not in refusal

witness = compute(program, b'{"x": 90, "y": 5}')
start, size = library.llzk_witness_bytes(witness), library.llzk_witness_size(witness)
assert string_at(start, size) == expected
assert library.llzk_witness_log(witness) == b"divisor 5\n"
library.llzk_witness_free(witness)
library.llzk_program_free(program)
# A block this small stays with malloc, so it can still be read.
assert expected[108:400] not in string_at(start, size)
