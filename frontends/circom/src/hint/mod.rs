//! Witness-only code, translated from the syntax tree to LLZK with their control flow intact.
//!
//! A function becomes one *routine*, a `function.def`, for each list of argument shapes and of the
//! known arguments that decide a size. What is known then is folded, and nothing else is.
//!
//! - A scalar variable is an SSA value, which loops carry and branches yield.
//! - An array is one object for as long as its variable lives, and is overwritten in place.
//! - `return` clears a flag and sets the result. The statements after it are guarded by the flag,
//!   and a loop tests it.
//!
//! A loop of a template can become a routine too, which takes the variables and signals that it
//! names and gives those that it assigns.
//!
//! Translation fails where a shape cannot be told this way. The caller then unrolls the code.

mod arrays;
mod code;
mod control;
mod expression;
mod variables;

use std::rc::Rc;

use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use llzk_ir::{Diagnostic, Ir, Name, OpId, Path, Span};
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::code::Code;
use self::variables::Variables;
use crate::analysis::{Analysis, Goal, Needs};
use crate::arithmetic::Arithmetic;
use crate::budget::Budget;
use crate::emit::Writer;
use crate::layout::Dims;
use crate::syntax::{Definition, Loop, Place, Root, Table, Variable};
use crate::value::Value;
use crate::{Result, refuse};

/// How many routines a function may have before its checked parameters are no longer built in.
const MOST_CHECKED: usize = 8;
/// How many routines may wait for each other, which ends a recursion whose sizes keep changing.
const MOST_OPEN: usize = 256;
/// How often a function is translated again with another size for its result.
const MOST_RESIZES: usize = 8;

/// What translation needs from the interpreter.
pub trait Host {
    fn output(&mut self) -> (&mut Ir, &mut Writer);
    fn budget(&mut self) -> &mut Budget;
    fn table(&mut self, table: &Table, span: Span) -> Result<Value>;
    /// The result of a call with known arguments, unless it fails, prints or takes long.
    fn evaluate(&mut self, function: Name, arguments: Vec<Value>) -> Option<Value>;
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Argument {
    Known(Value),
    Unknown(Dims),
}

/// What to do about results of different sizes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ragged {
    /// Running inline may find that known values decide among them, and then keeps the exact size.
    Refused,
    Padded,
}

/// A call that a routine is wanted for.
pub struct Request<'r> {
    pub function: Name,
    pub arguments: &'r [Argument],
    pub ragged: Ragged,
    /// The dimensions of the variable that takes the result.
    pub destination: Option<&'r [u32]>,
    /// Whether the calling routine may get by without this call.
    pub is_conditional: bool,
}

/// The remaining turns of a loop, which a routine is wanted for.
pub struct LoopRequest<'r> {
    pub owner: Name,
    pub repeated: &'r Loop,
    /// The variables from outside that it names.
    pub variables: &'r [Variable],
    pub signals: &'r [SignalArray],
    /// One for each variable, and then for each array of signals.
    pub arguments: &'r [Argument],
    /// The positions of the arguments that it changes, and gives back.
    pub changed: &'r [usize],
}

/// A declaration of signals, or one port of all the components in an array, seen as one array.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SignalArray {
    pub root: Root,
    pub port: Option<Name>,
}

impl SignalArray {
    pub fn of(place: &Place) -> Self {
        Self { root: place.root, port: place.fields().next() }
    }
}

#[derive(Clone, Copy)]
pub struct RoutineId(usize);

/// How to call a routine.
pub struct Signature {
    pub id: RoutineId,
    pub path: Path,
    pub results: Vec<Dims>,
    /// The positions of the arguments that are not built in.
    pub passed: Vec<usize>,
    /// Whether it fails whatever it is passed.
    pub fails: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    /// Where the function's name or the loop's condition is.
    subject: Span,
    /// Those that are known here are built in.
    arguments: Vec<Argument>,
    ragged: Ragged,
}

/// What to translate, whatever its arguments are.
struct Source<'s> {
    definition: &'s Definition,
    needs: Rc<Needs>,
    parameters: Vec<Variable>,
    body: Body<'s>,
}

enum Body<'s> {
    Function(&'s Request<'s>),
    Loop(&'s LoopRequest<'s>),
}

enum State {
    /// By its position in [`Routines::open`].
    Open(usize),
    Written(Routine),
    Failed(Box<Diagnostic>),
}

struct Routine {
    signature: Rc<Signature>,
    /// `None` once it is in the module.
    definition: Option<OpId>,
    callees: Vec<RoutineId>,
}

/// A routine that is being translated.
struct Open {
    path: Path,
    is_conditional: bool,
    /// The dimensions of the result, as a `return` gave them or a recursive call had to guess them.
    result: Option<Dims>,
    /// The guess to make if a recursive call has no better one.
    destination: Option<Dims>,
    is_called: bool,
    /// Set when translation stops to start again with these dimensions for the result.
    resized: Option<Dims>,
}

pub struct Routines<'a> {
    pub analysis: Analysis<'a>,
    arithmetic: &'a Arithmetic,
    /// In the order in which they were begun.
    states: IndexMap<Key, State, FxBuildHasher>,
    open: Vec<Open>,
    counts: FxHashMap<Span, usize>,
}

/// The state of translating one function.
struct Translator<'t, 'a> {
    routines: &'t mut Routines<'a>,
    code: Code<'t>,
    variables: Variables,
    /// The variables that stand for signals.
    signals: FxHashMap<SignalArray, Variable>,
    needs: Rc<Needs>,
    ragged: Ragged,
    callees: Vec<RoutineId>,
    fails: bool,
}

impl Argument {
    pub fn dims(&self) -> &[u32] {
        match self {
            Self::Known(value) => value.dims(),
            Self::Unknown(dims) => dims,
        }
    }
}

impl Source<'_> {
    fn key(&self, builds_in: impl Fn(Variable, &Value) -> bool) -> Key {
        let (subject, arguments, ragged) = match self.body {
            Body::Function(call) => (self.definition.span, call.arguments, call.ragged),
            Body::Loop(it) => (it.repeated.condition.span, it.arguments, Ragged::Refused),
        };
        let kept = |(&parameter, argument): (&Variable, &Argument)| match argument {
            Argument::Known(value) if builds_in(parameter, value) => argument.clone(),
            _ => Argument::Unknown(argument.dims().into()),
        };
        Key {
            subject,
            arguments: self.parameters.iter().zip(arguments).map(kept).collect(),
            ragged,
        }
    }

    fn is_conditional(&self) -> bool {
        !matches!(self.body, Body::Function(Request { is_conditional: false, .. }))
    }

    fn destination(&self) -> Option<&[u32]> {
        if let Body::Function(call) = self.body { call.destination } else { None }
    }
}

impl Key {
    fn passed(&self) -> Vec<usize> {
        let is_passed =
            |position: &usize| matches!(self.arguments[*position], Argument::Unknown(_));
        (0..self.arguments.len()).filter(is_passed).collect()
    }
}

impl<'a> Routines<'a> {
    pub fn new(analysis: Analysis<'a>, arithmetic: &'a Arithmetic) -> Self {
        let (states, open, counts) = Default::default();
        Self { analysis, arithmetic, states, open, counts }
    }

    /// The routine for a call, or why there is none. It joins the module through [`Self::publish`].
    pub fn of_call(&mut self, host: &mut dyn Host, request: &Request<'_>) -> Result<Rc<Signature>> {
        let source = Source {
            definition: self.analysis.program.definition(request.function),
            needs: self.analysis.needs(request.function, Goal::Structure),
            parameters: (0..request.arguments.len()).map(Variable::new).collect(),
            body: Body::Function(request),
        };
        let outline = self.analysis.outline(request.function);
        let decides = |parameter| source.needs.inputs.contains(parameter);
        let mut key = source.key(|parameter, value| {
            decides(parameter) || (outline.checked.contains(parameter) && value.dims().is_empty())
        });
        if self.counts.get(&key.subject) >= Some(&MOST_CHECKED) && !self.states.contains_key(&key) {
            key = source.key(|parameter, _| decides(parameter));
        }
        self.general_or_exact(host, &source, key)
    }

    pub fn of_loop(
        &mut self,
        host: &mut dyn Host,
        request: &LoopRequest<'_>,
    ) -> Result<Rc<Signature>> {
        let definition = self.analysis.program.definition(request.owner);
        let signals = (definition.variables..).take(request.signals.len()).map(Variable::new);
        let source = Source {
            definition,
            needs: self.analysis.needs_of_loop(request.owner, request.repeated, &[]).into(),
            parameters: request.variables.iter().copied().chain(signals).collect(),
            body: Body::Loop(request),
        };
        let key = source.key(|variable, _| source.needs.inputs.contains(variable));
        self.general_or_exact(host, &source, key)
    }

    /// With all its known arguments built in, code whose shapes do not fit may be ruled out.
    fn general_or_exact(
        &mut self,
        host: &mut dyn Host,
        source: &Source<'_>,
        general: Key,
    ) -> Result<Rc<Signature>> {
        self.routine(host, source, general)
            .or_else(|_| self.routine(host, source, source.key(|_, _| true)))
    }

    /// Puts a routine in the module, with all that it calls.
    pub fn publish(&mut self, host: &mut dyn Host, id: RoutineId) {
        let (mut waiting, (ir, writer)) = (vec![id], host.output());
        while let Some(RoutineId(position)) = waiting.pop() {
            if let State::Written(routine) = &mut self.states[position]
                && let Some(definition) = routine.definition.take()
            {
                writer.add(ir, definition);
                waiting.append(&mut routine.callees);
            }
        }
    }

    fn routine(
        &mut self,
        host: &mut dyn Host,
        source: &Source<'_>,
        key: Key,
    ) -> Result<Rc<Signature>> {
        let position = match self.states.get_index_of(&key) {
            Some(position) => position,
            None if self.open.len() == MOST_OPEN => {
                return refuse(key.subject, "the sizes in this recursion never repeat");
            }
            None => self.begin(host, source, &key),
        };
        let depth = match &self.states[position] {
            State::Written(routine) => return Ok(Rc::clone(&routine.signature)),
            State::Failed(reason) => return Err(reason.clone()),
            &State::Open(depth) => depth,
        };
        if !source.is_conditional() && !self.open[depth + 1..].iter().any(|it| it.is_conditional) {
            return refuse(key.subject, "this recursion is endless");
        }
        let open = &mut self.open[depth];
        open.is_called = true;
        let guess = source.destination().or(open.destination.as_deref()).unwrap_or_default();
        let results = vec![open.result.get_or_insert_with(|| guess.into()).clone()];
        let (id, path) = (RoutineId(position), open.path);
        Ok(Signature { id, path, results, passed: key.passed(), fails: false }.into())
    }

    /// Translates something new, and gives the position of the outcome.
    fn begin(&mut self, host: &mut dyn Host, source: &Source<'_>, key: &Key) -> usize {
        *self.counts.entry(key.subject).or_default() += 1;
        let built_in = key.arguments.iter().filter_map(|argument| match argument {
            Argument::Known(value) => Some(value),
            Argument::Unknown(_) => None,
        });
        let (ir, writer) = host.output();
        let stem = match source.body {
            Body::Function(call) => call.function,
            Body::Loop(it) => ir.name(&format!("{}.loop", &ir[it.owner])),
        };
        let name = writer.claim(ir, stem, built_in);
        let path = ir.path(&[name]);
        let (position, _) = self.states.insert_full(key.clone(), State::Open(self.open.len()));
        let mut result = None;
        for resizes in 0.. {
            self.open.push(Open {
                path,
                is_conditional: source.is_conditional(),
                result: result.take(),
                destination: source.destination().map(Dims::from),
                is_called: false,
                resized: None,
            });
            let outcome = source.definition.with_stack(|| self.translate(host, source, key, name));
            let open = self.open.pop().expect("it was pushed");
            self.states[position] = match outcome {
                Ok(Translated { definition, results, callees, fails }) => {
                    let id = RoutineId(position);
                    let signature = Signature { id, path, results, passed: key.passed(), fails };
                    let (signature, definition) = (signature.into(), Some(definition));
                    State::Written(Routine { signature, definition, callees })
                }
                Err(reason) => {
                    // The routines begun since then may call this one, as it was promised to be.
                    if open.is_called {
                        self.states.truncate(position + 1);
                    }
                    let may_help = open.is_called || key.ragged == Ragged::Padded;
                    result = open.resized.filter(|_| may_help && resizes < MOST_RESIZES);
                    if result.is_some() {
                        continue;
                    }
                    State::Failed(reason)
                }
            };
            break;
        }
        position
    }

    fn translate(
        &mut self,
        host: &mut dyn Host,
        source: &Source<'_>,
        key: &Key,
        name: Name,
    ) -> Result<Translated> {
        let (definition, span) = (source.definition, key.subject);
        let signals = if let Body::Loop(it) = source.body { it.signals } else { &[] };
        let mut code = Code::new(host);
        let count = definition.variables + signals.len();
        let mut translator = Translator {
            variables: Variables::new(&mut code, count, &source.parameters, &key.arguments),
            signals: signals
                .iter()
                .copied()
                .zip((definition.variables..).map(Variable::new))
                .collect(),
            code,
            needs: Rc::clone(&source.needs),
            routines: self,
            ragged: key.ragged,
            callees: Vec::new(),
            fails: false,
        };
        let results = match source.body {
            Body::Function(_) => {
                translator.block(definition.body.as_ref().map_err(|mistake| mistake.clone())?)?;
                vec![translator.variables.result()]
            }
            Body::Loop(request) => {
                translator.repeat(request.repeated)?;
                let read =
                    |&position: &usize| translator.read(source.parameters[position], &[], span);
                request.changed.iter().map(read).collect::<Result<_>>()?
            }
        };
        let Translator { mut code, callees, fails, .. } = translator;
        let values: Vec<_> = results.iter().map(|result| code.value(result, span)).collect();
        let results = results.iter().map(|result| result.dims().into()).collect();
        Ok(Translated { definition: code.finish(name, &values, span), results, callees, fails })
    }
}

struct Translated {
    definition: OpId,
    results: Vec<Dims>,
    callees: Vec<RoutineId>,
    fails: bool,
}

impl Translator<'_, '_> {
    fn own(&mut self) -> &mut Open {
        self.routines.open.last_mut().expect("its routine is open")
    }
}
