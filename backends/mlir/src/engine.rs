//! Compiling a module to machine code, and calling it.
#![expect(unsafe_code, reason = "compiled code is called through the C ABI")]

use std::sync::Arc;

use cranelift_entity::EntityRef;
use llzk_ir::field::Felt;
use llzk_r1cs::Slot;
use llzk_witness::Program;
use llzk_witness::native::{Memory, Stretch, Stretches};
use melior::ExecutionEngine;
use melior::ir::Module;

use crate::stretch::Plan;

const _: () =
    assert!(cfg!(target_endian = "little") && size_of::<usize>() == 8, "a felt is read as an i256");

/// Higher levels take longer, and the code is no faster.
const OPTIMISATION_LEVEL: usize = 1;

/// Where a stretch's stores go.
#[repr(C)]
pub struct Wires {
    /// The wire of each of the procedure's slots, or `u32::MAX`.
    numbers: *const u32,
    values: *mut Felt,
    first: usize,
    len: usize,
}

type Function = unsafe extern "C" fn(felts: *mut Felt, words: *mut i64, wires: &Wires) -> i64;

struct Shared {
    /// Owns the machine code.
    _engine: ExecutionEngine,
    numbers: Vec<u32>,
}

// SAFETY: once its functions have been looked up the engine is only dropped, which any thread may do.
unsafe impl Send for Shared {}
unsafe impl Sync for Shared {}

pub fn link(module: &Module<'_>, program: &Program, plans: Vec<Plan>) -> Option<Stretches> {
    let engine = ExecutionEngine::new(module, OPTIMISATION_LEVEL, &[], false, false);
    // SAFETY: `stretch::define` gave the function this signature, and null becomes `None`.
    let look_up = |plan: &Plan| unsafe {
        std::mem::transmute::<*mut (), Option<Function>>(engine.lookup(&plan.name()))
    };
    let functions: Vec<Function> = plans.iter().map(look_up).collect::<Option<_>>()?;
    let wires = program.wires();
    let numbers = (0..wires.slots())
        .map(|slot| wires.wire(Slot::new(slot)).map_or(u32::MAX, |wire| wire.as_u32()));
    let shared = Arc::new(Shared { _engine: engine, numbers: numbers.collect() });

    let mut stretches: Stretches = program.procedures().keys().map(|_| Vec::new()).collect();
    for (Plan { procedure, replaces, last_slot }, function) in plans.into_iter().zip(functions) {
        let (shared, frame) = (shared.clone(), &program.procedures()[procedure]);
        let (felts, words, slots) = (
            frame.felts as usize,
            frame.words as usize,
            last_slot.map_or(0, |slot| slot.index() + 1),
        );
        let code = move |memory: Memory<'_>| {
            let Some(numbers) =
                shared.numbers.get(memory.base.index()..).and_then(|numbers| numbers.get(..slots))
            else {
                return false;
            };
            let wires = Wires {
                numbers: numbers.as_ptr(),
                values: memory.wires.as_mut_ptr(),
                first: memory.first_wire,
                len: memory.wires.len(),
            };
            let (felts, words) = (&mut memory.felts[..felts], &mut memory.words[..words]);
            // SAFETY: a valid procedure's registers are in its frame, whose size was just checked, as
            // was its last slot. The code checks each wire against `len`.
            unsafe { function(felts.as_mut_ptr(), words.as_mut_ptr(), &wires) == 0 }
        };
        stretches[procedure].push(Stretch { replaces, code: Box::new(code) });
    }
    Some(stretches)
}
