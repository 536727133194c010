//! A circuit as formulas over the integers.
//!
//! Each signal `x` becomes two symbols. `x_c` is what a prover claims, and only the constraints bind
//! it. `x_w` is what the witness code computes from the inputs. The witness side only defines its
//! symbols, so the solutions in the inputs and the `_c` symbols are exactly those of the constraints.
//!
//! Each distinct instance becomes two functions, one for each side.

mod arrays;
mod integers;
mod scalars;
mod side;

use cranelift_entity::SecondaryMap;
use llzk_dialects::func::{Func, Return};
use llzk_dialects::smt;
use llzk_eval::{Circuit, InstanceId};
use llzk_ir::{BlockId, Builder, Diagnostic, Ir, OpView, Position, Span, UniqueNames, Value};

use self::integers::{Bool, Int};
pub use self::scalars::Reduction;
use self::scalars::Scalars;
use self::side::{LeftOut, Part, Side};

/// What a script asks the solver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// Whether the constraints have any solution.
    Solvable,
    /// Whether they have one whose outputs are not those that the witness code computes.
    OutputsDiffer,
}

pub struct Encoder<'a> {
    ir: &'a mut Ir,
    circuit: &'a Circuit,
    reduction: Reduction,
    /// Where functions go.
    module: BlockId,
    names: &'a mut UniqueNames,
    parts: SecondaryMap<InstanceId, Option<Part>>,
    left_out: LeftOut,
}

impl<'a> Encoder<'a> {
    /// Adds the functions of every instance below main to a module, under names that are not taken.
    pub fn new(
        ir: &'a mut Ir,
        circuit: &'a Circuit,
        reduction: Reduction,
        module: BlockId,
        names: &'a mut UniqueNames,
    ) -> Self {
        let (parts, left_out) = Default::default();
        let mut encoder = Self { ir, circuit, reduction, module, names, parts, left_out };
        for id in circuit.used_instances().into_iter().filter(|&id| id != circuit.main) {
            encoder.parts[id] = Some(encoder.part(id));
        }
        encoder
    }

    /// Adds `@smt_Main`, which takes main's inputs and asserts both sides.
    pub fn main_function(&mut self) {
        let main = &self.circuit.instances[self.circuit.main];
        let (_, block) = self.function(self.circuit.main, "", main.inputs.len(), 0);
        let arguments = self.ir.arguments(block).to_vec();
        self.main(block, |scalars| arguments.iter().map(|&it| scalars.bound(it)).collect());
        Return::build(&mut Builder::new(self.ir, Position::End(block), main.span), &[]);
    }

    /// Adds a solver that declares main's inputs, asserts both sides, and asks the question.
    pub fn solver(&mut self, question: Question) {
        let (circuit, span) = (self.circuit, self.circuit.instances[self.circuit.main].span);
        let solver = smt::Solver::build(&mut self.at_end(self.module, span), &[], &[]);
        let block = self.ir.add_block(solver.body(self.ir), &[]);
        let names = circuit.inputs.iter().flat_map(|input| {
            (0..input.shape.signals())
                .map(|position| input.shape.name_signal(position, &input.name))
        });
        let declare = |scalars: &mut Scalars<'_>| {
            names.map(|it| scalars.element(&side::dotted(&it))).collect()
        };
        let (mut scalars, [claimed, computed]) = self.main(block, declare);
        let ints = &mut scalars.ints;
        if question == Question::OutputsDiffer {
            let agree: Vec<Bool> =
                claimed.iter().zip(&computed).map(|(a, b)| ints.equal(a, b)).collect();
            let agree = ints.all(&agree);
            let differ = ints.not(agree);
            ints.assert(differ);
        }
        finish_with_check(&mut ints.at);
    }

    /// One for each piece of witness code that is not encoded.
    pub fn warnings(self) -> impl Iterator<Item = Diagnostic> + use<> {
        self.left_out.into_iter().map(|(span, what)| {
            let message =
                format!("{what}, so the `_w` symbols that depend on it can have any value");
            Diagnostic::warning(span, message)
        })
    }

    /// Asserts both sides of main, and gives its outputs on each.
    fn main(
        &mut self,
        block: BlockId,
        inputs: impl FnOnce(&mut Scalars<'_>) -> Vec<Int>,
    ) -> (Scalars<'_>, [Vec<Int>; 2]) {
        let (circuit, main) = (self.circuit, self.circuit.main);
        let at = Builder::new(self.ir, Position::End(block), circuit.instances[main].span);
        let mut scalars = Scalars::new(at, circuit.field, self.reduction);
        let (inputs, names) =
            (inputs(&mut scalars), side::signal_names(circuit, main, &self.parts));
        let mut side = Side::new(&mut scalars, circuit, main, &self.parts, &names);
        let outputs = [side.constraints(&inputs, &[]), side.witness(&inputs, &mut self.left_out)];
        (scalars, outputs)
    }

    fn part(&mut self, id: InstanceId) -> Part {
        let (circuit, instance) = (self.circuit, &self.circuit.instances[id]);
        let names = side::signal_names(circuit, id, &self.parts);
        let (inputs, outputs) = (instance.inputs.len(), instance.outputs.len());
        let functions = [
            self.function(id, "_constrain", inputs + outputs, 0),
            self.function(id, "_compute", inputs, outputs),
        ];
        for (is_witness, (_, block)) in [false, true].into_iter().zip(functions) {
            let arguments = self.ir.arguments(block).to_vec();
            let at = Builder::new(self.ir, Position::End(block), instance.span);
            let mut scalars = Scalars::new(at, circuit.field, self.reduction);
            let arguments: Vec<Int> = arguments.iter().map(|&it| scalars.canonical(it)).collect();
            let mut side = Side::new(&mut scalars, circuit, id, &self.parts, &names);
            let results = if is_witness {
                side.witness(&arguments, &mut self.left_out)
            } else {
                side.constraints(&arguments[..inputs], &arguments[inputs..]);
                Vec::new()
            };
            let results: Vec<Value> = results.iter().map(|it| scalars.ints.value(it)).collect();
            Return::build(&mut scalars.ints.at, &results);
        }
        let [constrain, compute] =
            functions.map(|(function, _)| self.ir.path(&[function.name(self.ir)]));
        Part {
            constrain,
            compute,
            outputs: instance.outputs.iter().map(|&it| names[it].clone()).collect(),
        }
    }

    /// A function of integers, with its empty block.
    fn function(
        &mut self,
        id: InstanceId,
        suffix: &str,
        inputs: usize,
        results: usize,
    ) -> (Func, BlockId) {
        let instance = &self.circuit.instances[id];
        let name = self.ir.name(&self.names.fresh(&format!("smt_{}{suffix}", instance.name)));
        let int = integers::int_type(self.ir);
        let inputs = vec![int; inputs];
        let ty = self.ir.function_type(&inputs, &vec![int; results]);
        let function =
            Func::build(&mut self.at_end(self.module, instance.span), name, ty, None, None);
        (function, self.ir.add_block(function.body(self.ir), &inputs))
    }

    fn at_end(&mut self, block: BlockId, span: Span) -> Builder<'_> {
        Builder::new(self.ir, Position::End(block), span)
    }
}

/// Ends the body of a solver with a `check-sat`.
pub fn finish_with_check(at: &mut Builder<'_>) {
    let check = smt::Check::build(at, &[]);
    for region in at.ir.regions(check.id()).to_vec() {
        let block = at.ir.add_block(region, &[]);
        smt::Yield::build(&mut at.at_end(block), &[]);
    }
    smt::Yield::build(at, &[]);
}
