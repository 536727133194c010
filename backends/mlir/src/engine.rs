//! Compiling a module to machine code, and calling it.
#![expect(unsafe_code, reason = "compiled code is called through the C ABI")]

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use llzk_runtime::Program;
use llzk_runtime::native::{Code, Compiled, Host};
use llzk_runtime::schema::ProcedureId;
use llzk_runtime::schema::{Slot, WordReg};
use melior::ExecutionEngine;
use melior::ir::Module;

use crate::callbacks;
use crate::procedure::Conventions;

const _: () =
    assert!(cfg!(target_endian = "little") && size_of::<usize>() == 8, "a felt is read as an i256");

/// Of the passes on LLVM's IR, which find little here and can take minutes. The engine optimises the
/// machine code at any level.
const OPTIMISATION_LEVEL: usize = 0;

/// The stack that one function may need: a word for each op.
const ROOM: usize = 8 * crate::plan::MOST_OPS;

type Function = unsafe extern "C" fn(host: &mut Host<'_, '_>, packed: *mut u64, base: u64);

/// Owns the machine code, which is for the processor that this runs on.
struct Engine(ExecutionEngine);

// SAFETY: once its functions have been looked up the engine is only dropped, which any thread may do.
unsafe impl Send for Engine {}
unsafe impl Sync for Engine {}

/// The result is only for the program that the module was made from.
pub fn link(
    module: &Module<'_>,
    program: &Program,
    conventions: &Conventions,
) -> Option<PrimaryMap<ProcedureId, Option<Compiled>>> {
    let engine =
        Arc::new(Engine(ExecutionEngine::new(module, OPTIMISATION_LEVEL, &[], false, false)));
    for callback in callbacks::all() {
        // SAFETY: the module declares the function with the signature that it has.
        unsafe { engine.0.register_symbol(callback.name, callback.address) };
    }
    let compiled = conventions.iter().map(|(id, &convention)| match convention {
        Some(convention) => {
            let (code, flag) = (look_up(&engine, id)?, program.procedures()[id].stretch()?.flag);
            let code =
                if program.procedures()[id].is_routine() { routine(id, code, flag) } else { code };
            Some(Some(Compiled { convention, code }))
        }
        None => Some(None),
    });
    compiled.collect()
}

/// Routines call each other on the machine's stack, in chains of any length.
fn routine(id: ProcedureId, code: Code, flag: Option<WordReg>) -> Code {
    Box::new(move |host, base| {
        stacker::maybe_grow(ROOM, 8 * ROOM, || match flag {
            Some(flag) => {
                while host.turns_again(id, flag) {
                    code(host, base);
                }
            }
            None => code(host, base),
        });
    })
}

fn look_up(engine: &Arc<Engine>, id: ProcedureId) -> Option<Code> {
    let (address, engine) = (engine.0.lookup(&id.to_string()), Arc::clone(engine));
    // SAFETY: `procedure::define` gave the function this signature, and null becomes `None`.
    let function = unsafe { std::mem::transmute::<*mut (), Option<Function>>(address) }?;
    Some(Box::new(move |host, base: Slot| {
        let (_keeps_the_code, packed) = (&engine, host.packed().as_mut_ptr());
        // SAFETY: the code touches only the registers that valid procedures name, which are in their
        // frames, and as many packed bits as a procedure has inputs or outputs. The host sizes both
        // and moves neither, and it alone writes to the wires.
        unsafe { function(host, packed, base.as_bits().into()) }
    }))
}
