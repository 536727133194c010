//! What one function proves about its arguments and its result, found once for each instance.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use llzk_dialects::function::{COMPUTE, FuncDef};
use llzk_dialects::scalar::Sort;
use llzk_eval::Limits;
use llzk_facts::range::{Integers, RangeId};
use llzk_ir::field::Field;
use llzk_ir::{Diagnostic, Ir, OpId, OpView, Symbols, Value, Verdict};
use llzk_rows::linear::Coeffs;
use rustc_hash::{FxHashMap, FxHashSet};

use super::budget::Budget;
use super::details::{Details, Wanted};
use super::memory::Content;
use super::parts::Part;
use super::shapes::{Binding, ScopeId, Shape, ShapeId, Shapes};
use super::solve::Solver;
use super::terms::{Fact, Signal, Terms};
use super::trace::{Held, Trace, Values};
use crate::analysis::references::{Link, Reference, References, Selector};

/// What is known of a scalar that a caller can see.
#[derive(Clone, Copy)]
struct Known {
    signal: Reference,
    sort: Sort,
    range: RangeId,
    /// The first signal that is equal to it, which may be itself.
    equal: Reference,
    /// Whether callers are told.
    is_exported: bool,
}

pub struct Summary {
    pub references: References,
    /// The roots of the arguments as they are passed.
    pub arguments: Vec<Selector>,
    /// The root of what `@compute` returns.
    pub result: Option<Selector>,
    /// In the order of their signals.
    known: Vec<Known>,
    pub details: Details,
}

impl Summary {
    pub fn range(&self, signal: Reference) -> Option<RangeId> {
        let position = self.known.binary_search_by_key(&signal, |known| known.signal).ok()?;
        Some(self.known[position].range)
    }

    /// States the same of a call's arguments and its result.
    pub fn apply(&self, arguments: &[Content], result: &Content, terms: &mut Terms) {
        let roots = self.arguments.iter().zip(arguments).chain(self.result.iter().zip([result]));
        let mut ours = SecondaryMap::<Reference, Option<Content>>::new();
        for (&selector, content) in roots {
            if let Some(root) = self.references.find(Link { whole: None, selector }) {
                ours[root] = Some(content.clone());
            }
        }
        for &Known { signal, sort, range, equal, .. } in
            self.known.iter().filter(|it| it.is_exported)
        {
            let [term, equal] = [signal, equal]
                .map(|it| Some(self.translate(it, &mut ours, terms)?.scalar(sort, terms)));
            match term.zip(equal) {
                Some((term, equal)) if term != equal => {
                    terms.facts.push(Fact::Equal([term, equal]))
                }
                _ => {}
            }
            terms
                .facts
                .extend(term.filter(|_| range != RangeId::ANY).map(|it| Fact::Within(it, range)));
        }
    }

    fn translate(
        &self,
        theirs: Reference,
        ours: &mut SecondaryMap<Reference, Option<Content>>,
        terms: &mut Terms,
    ) -> Option<Content> {
        if ours[theirs].is_none() {
            let Link { whole, selector } = self.references.link(theirs);
            ours[theirs] = Some(self.translate(whole?, ours, terms)?.part(selector, terms));
        }
        ours[theirs].clone()
    }
}

pub struct Analysis<'ir> {
    pub ir: &'ir Ir,
    pub symbols: &'ir Symbols,
    pub integers: Integers,
    pub shapes: Shapes<'ir>,
    pub budget: Budget,
    /// Whether a struct's private members are kept from its callers.
    pub public_only: bool,
    /// Shared by all traces, since no function is entered while it is active.
    pub registers: SecondaryMap<Value, Held>,
    pub active: FxHashSet<OpId>,
    pub warnings: Vec<Diagnostic>,
    prepared: FxHashSet<ScopeId>,
    summaries: FxHashMap<(FuncDef, ScopeId), Rc<Summary>>,
    unsatisfiable: FxHashSet<FuncDef>,
}

impl<'ir> Analysis<'ir> {
    pub fn new(
        ir: &'ir Ir,
        symbols: &'ir Symbols,
        field: Field,
        limits: Limits,
        public_only: bool,
    ) -> Self {
        let (integers, shapes) =
            (Integers::new(Coeffs::new(field)), Shapes::new(ir, symbols, field));
        let (registers, active, warnings, prepared, summaries, unsatisfiable) = Default::default();
        let budget = Budget::new(limits);
        Self {
            ir,
            symbols,
            integers,
            shapes,
            budget,
            public_only,
            registers,
            active,
            warnings,
            prepared,
            summaries,
            unsatisfiable,
        }
    }

    /// Nothing is known of a recursive call.
    pub fn may_enter(&self, function: OpId) -> bool {
        !self.active.contains(&function) && self.active.len() < Limits::COMPONENT_DEPTH
    }

    /// Works out a template's expressions. It must come before any type is resolved in the scope.
    pub fn prepare(&mut self, scope: ScopeId) -> Verdict {
        let ir = self.ir;
        let Some(template) = self.shapes.template(scope).filter(|_| self.prepared.insert(scope))
        else {
            return Ok(());
        };
        for expr in template.exprs(ir) {
            if !self.may_enter(expr.id()) {
                continue;
            }
            self.active.insert(expr.id());
            let mut trace = Trace::new(self, scope);
            let value = match trace.region(expr.body(ir), Values::new())?.as_deref() {
                Some(&[Held::Scalar(term)]) => trace.terms.value(term),
                _ => None,
            };
            self.active.remove(&expr.id());
            let shape = llzk_dialects::poly::binding_type(ir, expr.id())
                .map(|ty| self.shapes.of(ty, scope));
            let binding = match (value, shape.map(|shape| &self.shapes[shape])) {
                (Some(value), Some(Shape::Scalar(Sort::Felt))) => Binding::Felt(value),
                (Some(value), Some(Shape::Scalar(_))) => Binding::Integer(value.low_word() as i64),
                _ => continue,
            };
            self.shapes.bind(scope, expr.name(ir), binding);
        }
        Ok(())
    }

    pub fn summary(&mut self, function: FuncDef, scope: ScopeId) -> Verdict<Rc<Summary>> {
        if let Some(summary) = self.summaries.get(&(function, scope)) {
            return Ok(summary.clone());
        }
        let summary = Rc::new(self.study(function, scope, None, Wanted::default())?);
        self.summaries.insert((function, scope), summary.clone());
        Ok(summary)
    }

    /// Analyses `@compute` or `@constrain`. The former may assume what the latter proves of the inputs.
    pub fn study(
        &mut self,
        function: FuncDef,
        scope: ScopeId,
        assumed: Option<&Summary>,
        wanted: Wanted,
    ) -> Verdict<Summary> {
        let ir = self.ir;
        let parameters = ir.entry(function.body(ir)).map_or(&[][..], |entry| ir.arguments(entry));
        let mut trace = Trace::new(self, scope);
        trace.history = wanted.values.then(Vec::new);
        let arguments: Vec<_> = parameters.iter().map(|&value| Selector::Root(value)).collect();
        let inputs: Vec<_> =
            arguments.iter().map(|&it| Content::Source(trace.terms.references.root(it))).collect();
        if let Some(constraints) = assumed {
            let members = Content::unknown(&mut trace.terms);
            constraints.apply(
                &[std::slice::from_ref(&members), &inputs].concat(),
                &members,
                &mut trace.terms,
            );
        }
        let returned = trace.function(function, scope, inputs)?;

        let mut result = None;
        if function.is_struct_function(ir, COMPUTE) {
            for (position, &parameter) in parameters.iter().enumerate() {
                let (content, shape) = (trace.content(parameter), trace.shape(parameter));
                trace.name_scalars(Selector::Left(position as u32), content, shape, function)?;
            }
            let root = *result.insert(Selector::Left(parameters.len() as u32));
            for (content, &ty) in
                returned.into_iter().flatten().zip(ir.signature(function.ty(ir)).1)
            {
                let shape = trace.analysis.shapes.of(ty, scope);
                trace.name_scalars(root, content, shape, function)?;
            }
        }

        let Trace { terms, history, .. } = trace;
        let mut solver = Solver::new(&terms, &mut self.integers);
        solver.solve();
        if solver.is_contradictory && self.unsatisfiable.insert(function) {
            let message = "no values satisfy this function's constraints and assertions";
            self.warnings.push(Diagnostic::warning(ir.span(function.id()), message));
        }
        let known = known(&terms, &solver, |selector| self.public_only && selector.is_private(ir));
        let details = Details::new(&terms, &solver, history.unwrap_or_default(), wanted);
        Ok(Summary { references: terms.references, arguments, result, known, details })
    }
}

impl Trace<'_, '_> {
    /// Makes the references under `root` stand for the scalars of `content`.
    fn name_scalars(
        &mut self,
        root: Selector,
        content: Content,
        shape: ShapeId,
        function: FuncDef,
    ) -> Verdict {
        let terms = &mut self.terms;
        let mut path: Vec<(Reference, Content)> = Vec::new();
        self.analysis.walk(root, shape, function.id(), &mut |_, Part { depth, selector, sort }| {
            path.truncate(depth);
            let (reference, content) = match path.last() {
                Some((whole, content)) => {
                    (terms.references.part(*whole, selector), content.part(selector, terms))
                }
                None => (terms.references.root(selector), content.clone()),
            };
            if let Some(sort) = sort {
                let term = content.scalar(sort, terms);
                terms.signals[reference] = Some(Signal { term, sort });
            }
            path.push((reference, content));
        })
    }
}

fn known(terms: &Terms, solver: &Solver<'_>, is_hidden: impl Fn(Selector) -> bool) -> Vec<Known> {
    let (mut visible, mut known) = (SecondaryMap::<Reference, bool>::new(), Vec::new());
    let (mut firsts, mut exported) = (FxHashMap::default(), SecondaryMap::<Reference, bool>::new());
    for (signal, Link { whole, selector }) in terms.references.links() {
        // An element of an array of unknown length stands for no scalar in particular.
        let is_definite = !matches!(selector, Selector::AnyIndex(_) | Selector::Anonymous(_));
        visible[signal] = is_definite && whole.is_none_or(|whole| visible[whole]);
        let is_exported = !is_hidden(selector) && whole.is_none_or(|whole| exported[whole]);
        exported[signal] = is_exported;
        let Some(Signal { term, sort }) = terms.signals[signal].filter(|_| visible[signal]) else {
            continue;
        };
        let (range, is_constant) = (solver.range(term), terms.value(term).is_some());
        let equal = if is_constant || !is_exported {
            signal
        } else {
            *firsts.entry((solver.class(term), sort)).or_insert(signal)
        };
        if range != RangeId::ANY || equal != signal {
            known.push(Known { signal, sort, range, equal, is_exported });
        }
    }
    known
}
