use llzk_ir::OpView;
use llzk_ir::syntax::Directive;

use super::{Contract, Invariant};
use crate::function::syntax::{read_arguments, set_signature, slots, write_arguments};

pub const ARGUMENTS: Directive = Directive {
    name: "arguments",
    covers: &["function_type", "arg_attrs"],
    read: |r, draft| {
        let inputs = read_arguments(r, draft)?;
        set_signature(r.ir(), draft, &inputs, &[]);
        Ok(())
    },
    write: |w, ir, op| {
        let contract = Contract::assume(op);
        w.text(" ");
        let inputs = ir.signature(contract.ty(ir)).0;
        write_arguments(w, ir, op, slots(ir, inputs, contract.arg_attrs(ir)));
    },
};

pub const LOOP_ARGUMENTS: Directive = Directive {
    name: "loop_arguments",
    covers: &["loop_arg_types"],
    read: |r, draft| {
        let types: Vec<_> = read_arguments(r, draft)?.iter().map(|slot| slot.ty).collect();
        draft.set(r.ir(), "loop_arg_types", types);
        Ok(())
    },
    write: |w, ir, op| {
        write_arguments(w, ir, op, slots(ir, &Invariant::assume(op).loop_arg_types(ir), None));
    },
};
