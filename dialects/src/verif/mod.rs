//! The `verif` dialect: contracts and loop invariants, for verification tools. It adds no
//! constraint.

mod influence;
mod syntax;
mod verify;

use llzk_ir::{Attr, Name, Path, Sizes, Type, op};

use crate::builtin::Module;
use crate::function::syntax::TEMPLATE_ARGS;
use crate::map_operands::MAPS;
use crate::poly::Template;
use crate::type_rules::{FELT, I1, INDEX, SMT_BOOL, VALUE, first_operand_type};

/// On a loop: the name by which an invariant refers to it.
pub const LOOP_LABEL: &str = "loop_label";

op! {
    /// What a struct or a free function requires and ensures. Its arguments are those of
    /// `@constrain`, or the function's arguments and then its results.
    ///
    /// ```mlir
    /// function.def private @f(i1) -> i1
    /// verif.contract @Spec for @f (%in: i1, %out: i1) {
    ///   verif.require_compute %in
    ///   verif.ensure_compute %out
    /// }
    /// ```
    Contract = "verif.contract" {
        properties: [
            name "sym_name": Name,
            target "target": Path,
            ty "function_type": Type,
            arg_attrs "arg_attrs": Option<Attr>,
        ],
        regions: [body],
        traits: [Symbol, Isolated, ResolvesTypes],
        parents: [Module, Template],
        implicit_end: ContractEnd,
        syntax: " @$name for $target custom(arguments) attr-dict-with-keyword $body"
            using [syntax::ARGUMENTS],
        verify: verify::contract,
    }

    /// Ends a contract. The custom form leaves it out.
    ContractEnd = "verif.contract_end" {
        traits: [Pure, Terminator],
        parents: [Contract],
        syntax: " attr-dict",
    }

    /// Makes the conditions of another contract part of this one.
    Include = "verif.include" {
        operands: [args: [VALUE], map_operands: [INDEX]],
        properties: [
            callee "callee": Path,
            template_args "templateParams": Option<Attr>,
            num_dims_per_map "numDimsPerMap": Sizes,
            map_group_sizes "mapOpGroupSizes": Sizes,
        ],
        traits: [ResolvesTypes],
        syntax: " $callee custom(template_args)($args) custom(maps) : (type($args)) -> ()  attr-dict"
            using [TEMPLATE_ARGS, MAPS],
        verify: verify::include,
    }

    /// What holds in each round of the target's loop with this `loop_label`. For `scf.for` the
    /// arguments are the lower bound, the counter, the upper bound, the step and the carried values.
    Invariant = "verif.invariant" {
        properties: [loop_name "loop_name": Name, loop_arg_types "loop_arg_types": Vec<Type>],
        regions: [body],
        traits: [NoTerminator],
        syntax: " for @$loop_name custom(loop_arguments) $body" using [syntax::LOOP_ARGUMENTS],
        verify: verify::invariant,
    }

    /// What relates one round of a loop to the next.
    Step = "verif.step" {
        regions: [body],
        syntax: " $body attr-dict",
        verify: verify::step,
    }

    /// Gives the condition of a `verif.step`.
    StepYield = "verif.step.yield" {
        operands: [value: I1],
        traits: [Terminator],
        parents: [Step],
        syntax: " $value attr-dict",
    }

    /// What a value was in the round before.
    Old = "verif.old" {
        operands: [value: VALUE],
        inferred: VALUE = first_operand_type,
        traits: [Pure],
        syntax: " $value : type($value) attr-dict",
        verify: verify::old,
    }
}

macro_rules! statements {
    ($operands:tt $syntax:literal $verify:expr; $($(#[doc = $doc:literal])* $view:ident = $name:literal;)+) => {$(
        op! {
            $(#[doc = $doc])*
            $view = $name {
                operands: $operands,
                syntax: $syntax,
                verify: $verify,
            }
        }
    )+};
}

statements! {
    [condition: I1] " $condition attr-dict" |_, _| Ok(());
    /// A fact that a verification tool may assume.
    Assert = "verif.assert";
    /// A fact that a verification tool must prove.
    Prove = "verif.prove";
}

statements! {
    [condition: SMT_BOOL] " $condition attr-dict" |_, _| Ok(());
    /// What `verif.prove` becomes in the `smt` dialect.
    SmtProve = "verif.smt_prove";
}

statements! {
    [condition: I1] " $condition attr-dict" verify::in_contract;
    /// A precondition of the witness code. It may depend on inputs only.
    RequireCompute = "verif.require_compute";
    /// A precondition of the constraints. It may depend on inputs only.
    RequireConstrain = "verif.require_constrain";
    /// A postcondition of the witness code.
    EnsureCompute = "verif.ensure_compute";
    /// A postcondition of the constraints.
    EnsureConstrain = "verif.ensure_constrain";
}

statements! {
    [value: FELT] " $value attr-dict" verify::in_invariant;
    /// The value grows in each round of the loop.
    Increases = "verif.increases";
    /// The value shrinks in each round of the loop.
    Decreases = "verif.decreases";
}
