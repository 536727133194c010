//! Main's `@compute` specialised to known inputs, with no regard for `@constrain`.
//!
//! Nearly all of it folds. What remains for the witness program is the log, and whatever depends on
//! memory or on a mutable global.

use cranelift_entity::PrimaryMap;
use llzk_dialects::builtin::Module;
use llzk_dialects::scalar::Sort;
use llzk_ir::field::{Felt, Field};
use llzk_ir::{Diagnostic, Ir};

use super::{Machine, Trace, Unit};
use crate::circuit::{Circuit, Input, Instance};
use crate::code::{Code, Main, Member, decode};
use crate::error::{Error, Result};
use crate::graph::NodeId;
use crate::limits::Limits;
use crate::options::Options;
use crate::shape::{Entry, Run, Shape};
use crate::types::{Ty, TyId};
use crate::value::{Value, Values};

/// What storage holds before anything writes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unwritten {
    #[default]
    Zero,
    Random {
        seed: u64,
    },
    /// Using it is an error.
    Fail,
}

/// Which of main's members to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// The public ones, at every level.
    Public,
    /// Main's public ones, and those marked `signal` in main or in a struct member of it.
    Signals,
    /// Those, and main's other members that are single field elements.
    SignalsAndFelts,
}

/// A main struct that is ready to run.
pub struct Computation {
    code: Code,
    main: Main,
    limits: Limits,
    pub inputs: Vec<Input>,
}

/// What is left of a computation.
pub struct Computed {
    /// Has no inputs and no constraints. Its outputs are the selected members.
    pub circuit: Circuit,
    /// Set if the computation fails. The circuit is then what comes before that.
    pub failure: Option<Diagnostic>,
}

impl Computation {
    pub fn new(
        ir: &Ir,
        module: Module,
        options: &Options,
    ) -> std::result::Result<Self, Diagnostic> {
        let ((code, main), limits) = (decode(ir, module, options)?, options.limits);
        let (_, inputs) =
            Machine::new(&code, limits).enter_main(&main).map_err(Error::diagnostic)?;
        Ok(Self { code, main, limits, inputs })
    }

    pub fn field(&self) -> Field {
        self.code.field
    }

    pub fn on(&self, inputs: &[Felt], unwritten: Unwritten, selection: Selection) -> Computed {
        let mut machine = Machine { unwritten, ..Machine::new(&self.code, self.limits) };
        let (mut outputs, field) = (Vec::new(), self.code.field);
        let shape = machine
            .compute_main(&self.main, inputs)
            .and_then(|main| machine.report(&main, selection, true, &mut outputs));
        let Trace { graph, effects, .. } =
            std::mem::replace(&mut machine.trace, Trace::new(field, Unit::Computation));
        let (shape, outputs, failure) = match shape {
            Ok(shape) => (shape, outputs, None),
            Err(error) => (Shape::Nothing, Vec::new(), Some(error.diagnostic())),
        };
        let mut instances = PrimaryMap::new();
        let main = instances.push(Instance {
            name: "".into(),
            span: self.main.span,
            graph,
            inputs: Vec::new(),
            input_is_constrained: Vec::new(),
            is_polynomial: true,
            parts: Vec::new(),
            shape,
            declarations: Vec::new(),
            outputs,
            effects,
            constraints: Vec::new(),
        });
        let (inputs, warnings) = Default::default();
        let circuit =
            Circuit { field, instances, main, inputs, hints: machine.into_hints(), warnings };
        Computed { circuit, failure }
    }
}

impl Machine<'_> {
    /// New storage of a resolved type.
    pub(super) fn allocate(&mut self, ty: TyId) -> Result<Value> {
        let Unwritten::Random { seed } = self.unwritten else {
            return Ok(Value::Blank(ty, self.span));
        };
        if !self.types.is_complete(ty) {
            return Ok(Value::Blank(ty, self.span));
        }
        let mut random = fastrand::Rng::with_seed(seed);
        let value = self.assemble(ty, &mut |this, sort| match sort {
            Sort::Felt => {
                Value::known(sort, this.field.reduce([(); 4].map(|()| random.u64(..)).into()))
            }
            Sort::Int(width) => Value::Small(sort, width.truncate(random.u64(..))),
        });
        self.unwritten = Unwritten::Random { seed: random.get_seed() };
        value
    }

    fn compute_main(&mut self, main: &Main, inputs: &[Felt]) -> Result<Value> {
        let (key, _) = self.enter_main(main)?;
        self.make_room_for(&key)?;
        let mut inputs = inputs.iter().copied();
        let mut next = |_: &mut Self, sort| Value::known(sort, inputs.next().unwrap_or_default());
        let args: Values =
            key.inputs.iter().map(|&ty| self.assemble(ty, &mut next)).collect::<Result<_>>()?;
        let compute = &self.code.functions[self.functions_of(key.def)?.0];
        Ok(self.invoke(compute, key.scope, args)?.pop().unwrap_or(Value::EMPTY))
    }

    fn report(
        &mut self,
        value: &Value,
        selection: Selection,
        is_main: bool,
        scalars: &mut Vec<NodeId>,
    ) -> Result<Shape> {
        let ty = self.type_of(value);
        if !self.is_aggregate(ty) {
            return Ok(match self.types[ty] {
                Ty::Scalar(_) => {
                    self.node(value).map(|node| scalars.push(node)).map(|()| Shape::Signal)?
                }
                _ => Shape::Nothing,
            });
        }
        let (aggregate, code) = (self.open(value)?, self.code);
        self.charge(aggregate.items.len() as u64)?;
        let (mut runs, mut entries) = (Vec::new(), Vec::new());
        for (position, item) in aggregate.items.iter().enumerate() {
            let name = match &self.types[ty] {
                Ty::Pod(records) => Some(records[position].0.clone()),
                Ty::Struct(def, _) => {
                    let member = &code.structs[*def].members[position];
                    self.span = member.span;
                    if !self.is_selected(member, selection, is_main) {
                        continue;
                    }
                    Some(member.name.clone())
                }
                _ => None,
            };
            let shape = self.nest(|this| this.report(item, selection, false, scalars))?;
            match name {
                // A subcomponent appears only as the way to its signals.
                Some(_)
                    if selection != Selection::Public
                        && matches!(&shape, Shape::Struct { members, .. } if members.is_empty()) => {
                }
                Some(name) => entries.push(Entry { name, public: true, shape }),
                None => Run::push(&mut runs, shape),
            }
        }
        Ok(match self.types[ty] {
            Ty::Struct(def, _) => {
                Shape::Struct { name: code.structs[def].name.clone(), members: entries }
            }
            Ty::Pod(_) => Shape::Pod(entries),
            _ => Shape::Array(runs),
        })
    }

    fn is_selected(&self, member: &Member, selection: Selection, is_main: bool) -> bool {
        let is_signal = member.signal
            || (is_main && member.public)
            || matches!(self.types[member.ty], Ty::Struct(..));
        match selection {
            Selection::Public => member.public,
            Selection::Signals => is_signal,
            Selection::SignalsAndFelts => is_signal || (is_main && member.ty == TyId::FELT),
        }
    }
}
